#include "import.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "observation/queue.h"
#include "perf/event_names.h"
#include "perf_data.h"
#include "process/model.h"
#include "saved_host.h"
#include "stream/catalog.h"
#include "stream/secrets.h"
#include "stream/writer.h"

/* Records wait to be put in order until perf says that it is safe, or until they take this much. */
enum { MAX_WAITING_SIZE = 256 << 20, MISC_FORK_OF_OLD_THREAD = 1 << 13 };

#define MAX_WEIGHT (INT64_C(1) << 48)

struct perf_import {
	struct model_output output;
	const struct import_options *options;
	struct description description;
	struct perf_data *data;
	struct saved_host saved;
	struct queue *queue;
	struct lane *lane;
	struct process_model *model; /* NULL until the events are known */
	struct secret_masker masker;
	struct stream_writer *writer;
	struct error *write_error;

	const struct recorded_event *event; /* that is taken */
	uint64_t recording_id;
	int64_t last_weight;
	int64_t latest;	   /* of the records so far */
	int64_t safe_time; /* the latest of the round before: all up to there has been read */
	bool has_begun;
	int64_t origin;
	int64_t reached;
	struct perf_sample sample;
};

static void perf_import_destroy(struct perf_import *importer)
{
	stream_writer_destroy(importer->writer);
	secret_masker_deinit(&importer->masker);
	error_destroy(importer->write_error);
	process_model_destroy(importer->model);
	queue_destroy(importer->queue);
	saved_host_deinit(&importer->saved);
	perf_data_destroy(importer->data);
	description_deinit(&importer->description);
	free(importer);
}
DEFINE_AUTO(perf_import);

/* The name without the core's kind and the modifiers, as "cycles" of "cpu_atom/cycles/u". */
static char *plain_name(const struct recorded_event *event)
{
	const struct named_event *known = named_event_by_config(event->type, event->config);
	const char *name = event->name;

	if (known)
		return text_copy(known->name);
	if (text_has_prefix(name, "cpu_") && strchr(name, '/'))
		name = strchr(name, '/') + 1;
	return text_format("%.*s", (int)strcspn(name, name != event->name ? "/" : ""), name);
}

static bool is_called(const struct recorded_event *event, const char *name)
{
	AUTO_FREE char *plain = plain_name(event);
	const struct named_event *alias = named_event_by_name(name);

	return !strcmp(event->name, name) || !strcmp(plain, alias ? alias->name : name);
}

/* Both kinds of core of a hybrid processor count one event, unless one kind is asked for. */
static bool is_taken(const struct perf_import *importer, const struct recorded_event *event)
{
	if (event == importer->event)
		return true;
	if (importer->options->event)
		return is_called(event, importer->options->event);
	AUTO_FREE char *name = plain_name(importer->event);

	return text_has_prefix(event->name, "cpu_") && is_called(event, name);
}

static struct error *choose_event(struct perf_import *importer)
{
	const struct description *description = &importer->description;
	const char *wanted = importer->options->event;
	SCOPED(buffer) names = { 0 };
	bool has_others = false;

	for (size_t i = 0; i < description->events.count; i++) {
		const struct recorded_event *event = &description->events.items[i];

		if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY)
			continue;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
		if (!importer->event && (!wanted || is_called(event, wanted)))
			importer->event = event;
		has_others |= importer->event && !is_taken(importer, event);
	}
	if (!importer->event && wanted && names.size)
		return error_advise(error_create("it has no event '%s'", wanted), "It has: %s.",
				    buffer_text(&names));
	if (!importer->event)
		return error_create("it has no event that takes samples");
	if (has_others && !wanted)
		importer->options->notice("took %s; --event chooses among %s",
					  importer->event->name, buffer_text(&names));
	return NULL;
}

static void write_event(struct perf_import *importer, const struct event *event)
{
	struct event masked = *event;

	secret_masker_apply(&importer->masker, &masked);
	if (!importer->write_error)
		importer->write_error = stream_write(importer->writer, &masked);
}

static void begin_stream(struct perf_import *importer, int64_t time)
{
	const struct recorded_event *event = importer->event;
	const struct named_event *known = named_event_by_config(event->type, event->config);
	bool is_clock = known && !strcmp(known->unit, UNIT_NANOSECONDS);
	AUTO_FREE char *name = plain_name(event);
	SCOPED(catalog) catalog = { 0 };
	struct header header = {
		.recording_id = importer->recording_id,
		.clock_origin = time,
		.rate = event->has_rate ? event->period : 0,
		.period = event->has_rate ? 0 : event->period,
		.mode = MODE_CPU,
		.timed = event->layout.sample_type & PERF_SAMPLE_TIME,
		.unit = known ? known->unit : UNIT_EVENTS,
		.event = name,
		.backend = "perf.data",
		.host = importer->description.host,
		.command = importer->description.command,
		.attributes = catalog_labels(
			&catalog,
			&(struct label){ ATTRIBUTE_ARCH, importer->saved.host.arch->name }, 1),
	};

	if (is_clock && event->period)
		*(event->has_rate ? &header.period : &header.rate) = SECOND / event->period;
	header = catalog_header(&catalog, &header);
	importer->has_begun = true;
	importer->origin = time;
	write_event(importer, &(struct event){ .type = EVENT_BEGIN, .header = &header });
}

static void write_sample(struct model_output *output, const struct sample *sample,
			 enum gap_cause gap UNUSED)
{
	struct perf_import *importer = CONTAINER_OF(output, struct perf_import, output);
	struct event event = { .type = EVENT_SAMPLE, .sample = *sample };

	if (!importer->has_begun)
		begin_stream(importer, sample->time);
	importer->reached = sample->time - importer->origin;
	event.sample.time =
		importer->event->layout.sample_type & PERF_SAMPLE_TIME ? importer->reached : 0;
	write_event(importer, &event);
}

/* In a pipe, the events and the machine are described just before the kernel's first record. */
static struct error *prepare_model(struct perf_import *importer)
{
	const struct description *description = &importer->description;

	TRY(choose_event(importer));
	importer->saved = (struct saved_host){ .description = description,
					       .sysroot = importer->options->sysroot,
					       .recorded_until = perf_data_time(importer->data) };
	TRY(saved_host_init(&importer->saved));

	/* The kernel numbers events as they are opened, so each recording has other ids. */
	importer->recording_id = hash_text(hash_text(0, description->host), description->command);
	TABLE_FOR_EACH(entry, &description->events_by_id)
		importer->recording_id += hash_number(0, entry->key);
	importer->output.sample = write_sample;
	importer->model = process_model_create(
		&(struct process_model_options){ .recording_id = importer->recording_id,
						 .host = &importer->saved.host,
						 .output = &importer->output });
	return NULL;
}

static struct observation *observe_sample(struct perf_import *importer,
					  const struct recorded_event *event,
					  const struct perf_record *record)
{
	struct observed_sample *seen = &importer->sample.seen;
	uint64_t period = record->period || event->has_rate ? record->period : event->period;

	for (size_t i = 0; i < seen->kernel_depth; i++)
		importer->sample.chain[i] =
			saved_host_kernel_address(&importer->saved, importer->sample.chain[i]);
	importer->last_weight = (int64_t)LESSER(GREATER(period, 1), MAX_WEIGHT);
	seen->weight = importer->last_weight;
	seen->count = 1;
	if (!(event->layout.sample_type & PERF_SAMPLE_CALLCHAIN) && !seen->registers)
		seen->flags |= OBSERVED_LEAF_ONLY;
	return observation_of_sample(record->time, record->pid, record->tid, seen);
}

/* Takes the observation over, and returns the one to use, if any. */
static struct observation *complete_mapping(struct perf_import *importer,
					    const struct perf_record *record,
					    struct observation *observation)
{
	AUTO_FREE struct observation *given = observation;
	struct observed_mapping mapping = given->mapping;
	const struct recorded_build_id *id =
		description_find_build_id(&importer->description, mapping.path);

	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		saved_host_map_kernel(&importer->saved, &mapping);
		return NULL;
	}
	if (id && !mapping.build_id_size) {
		mapping.build_id = id->bytes;
		mapping.build_id_size = id->size;
	}
	return observation_of_mapping(given->time, given->pid, given->tid, &mapping);
}

static struct observation *observe_other(struct perf_import *importer,
					 const struct perf_record *record)
{
	uint64_t lost = record->type == PERF_RECORD_LOST ? perf_record_lost_count(record) : 0;

	if (lost && lost < (uint64_t)(MAX_WEIGHT / importer->last_weight)) {
		struct observation *gap =
			observation_of_gap(record->time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
					   (int64_t)lost * importer->last_weight);

		gap->sample.count = lost;
		return gap;
	}

	/* perf makes up a fork for each thread that it finds running, and lists its mappings. */
	if (record->type == PERF_RECORD_FORK && (record->misc & MISC_FORK_OF_OLD_THREAD))
		return NULL;
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return NULL;
	struct observation *observation = perf_record_observe(record);

	return observation && observation->type == OBSERVED_MAPPING ?
		       complete_mapping(importer, record, observation) :
		       observation;
}

static struct error *take_kernel_record(struct perf_import *importer, struct cursor bytes)
{
	const struct recorded_event *event = description_find_event(&importer->description, bytes);
	struct perf_layout layout = event->layout;
	struct perf_record record;

	layout.arch = importer->saved.host.arch;
	bool is_whole = perf_record_parse(bytes, &layout, &record);
	bool is_sample = record.type == PERF_RECORD_SAMPLE;

	if (is_sample && !is_taken(importer, event))
		return NULL;
	if (is_sample &&
	    !(is_whole && perf_record_read_sample(&record, &layout, &importer->sample)))
		return error_create("it is damaged: a sample is shorter than its fields");

	struct observation *observation = is_sample ? observe_sample(importer, event, &record) :
					  is_whole  ? observe_other(importer, &record) :
						      NULL;

	if (observation) {
		importer->latest = GREATER(importer->latest, record.time);
		lane_push(importer->lane, observation);
	}
	return NULL;
}

/* Returns false if none was waiting, up to `horizon`. */
static bool apply_next(struct perf_import *importer, int64_t horizon)
{
	AUTO_FREE struct observation *observation = queue_pop(importer->queue, horizon);

	if (observation)
		process_model_apply(importer->model, observation);
	return observation;
}

/* perf has been round all the rings, so no later record is older than the round before. */
static void finish_round(struct perf_import *importer)
{
	while (apply_next(importer, importer->safe_time))
		continue;
	importer->safe_time = importer->latest;
	if (importer->has_begun && !perf_data_time(importer->data))
		write_event(importer,
			    &(struct event){ .type = EVENT_FLUSH, .horizon = importer->reached });
}

static struct error *take_record(struct perf_import *importer, struct cursor record)
{
	uint32_t type =
		cursor_u32(&(struct cursor){ record.start, record.next, record.end, false });

	if (type == RECORD_FINISHED_ROUND && importer->model)
		finish_round(importer);
	if (type == RECORD_ATTRIBUTES && importer->model)
		return error_create("another recording begins within it");
	if (type >= RECORD_FIRST_OF_PERF)
		return description_add_record(&importer->description, record);
	if (!importer->model)
		TRY(prepare_model(importer));
	TRY(take_kernel_record(importer, record));
	while (lane_fullness(importer->lane) > 50)
		apply_next(importer, INT64_MAX);
	return NULL;
}

static struct error *take_records(struct perf_import *importer)
{
	for (struct cursor record; !importer->write_error;) {
		TRY(perf_data_next(importer->data, &record));
		if (!cursor_left(&record))
			break;
		TRY(take_record(importer, record));
	}
	return importer->model ? NULL : prepare_model(importer);
}

struct error *import_perf_data(const struct import_options *options, struct sink *sink,
			       struct error **partial)
{
	const char *name = strcmp(options->path, "-") ? options->path : "standard input";
	AUTO(perf_import) importer = memory_allocate(1, sizeof(*importer));

	importer->options = options;
	importer->last_weight = 1;
	importer->masker.keep = options->keep_secrets;
	importer->writer = stream_writer_create(sink, STREAM_GATHERED);
	TRY(error_wrap(perf_data_open(options->path, &importer->description, &importer->data), "%s",
		       name));
	TRY(queue_create((size_t)2 * MAX_WAITING_SIZE, WAKE_WHEN_NEEDED, &importer->queue));
	importer->lane = queue_add_lane(importer->queue);
	lane_push(importer->lane, observation_of_name(OBSERVED_COMM, 0, 0, 0, "swapper"));

	AUTO(error) damage = error_wrap(take_records(importer), "%s", name);

	if (!importer->model)
		return TAKE(damage);

	while (apply_next(importer, INT64_MAX))
		continue;
	if (!importer->has_begun)
		begin_stream(importer, 0);
	write_event(importer, &(struct event){ .type = EVENT_END,
					       .end = { importer->reached, damage != NULL } });
	process_model_summarize(importer->model, options->notice);
	*partial = TAKE(damage);
	return TAKE(importer->write_error);
}
