#include "import.h"

#include "base/clock.h"
#include "base/hash.h"
#include "event_choice.h"
#include "event_name.h"
#include "observer.h"
#include "perf/event_names.h"
#include "process/model.h"
#include "stream/secrets.h"
#include "stream/writer.h"

struct perf_import {
	struct description description;
	struct perf_data data;
	struct saved_host saved;
	struct observer observer;
	struct process_model *model;
	bool has_kernel_records;
	uint64_t rounds;
	int64_t safe_time; /* the latest of the round before: all up to there has been read */

	/* The stream, which begins with the first sample. */
	struct model_output output;
	struct secret_masker masker;
	struct stream_writer *writer;
	struct error *write_error; /* the first */
	struct header header;
	bool has_begun;
	int64_t reached; /* the time of the latest sample, from that of the first */
};

static void perf_import_destroy(struct perf_import *importer)
{
	stream_writer_destroy(importer->writer);
	secret_masker_deinit(&importer->masker);
	error_destroy(importer->write_error);
	process_model_destroy(importer->model);
	observer_deinit(&importer->observer);
	saved_host_deinit(&importer->saved);
	perf_data_deinit(&importer->data);
	description_deinit(&importer->description);
	free(importer);
}
DEFINE_AUTO(perf_import);

static void write_event(struct perf_import *importer, struct event event)
{
	secret_masker_apply(&importer->masker, &event);
	if (!importer->write_error)
		importer->write_error = stream_write(importer->writer, &event);
}

/* Sets what is known before the first sample: the recording's id, and what its weights measure. */
static void describe_stream(struct header *header, const struct description *description,
			    const struct recorded_event *event)
{
	const struct perf_event_attr *attributes = &event->attributes;
	const struct named_event *known =
		named_event_by_config(attributes->type, attributes->config);

	/* The kernel numbers events as they are opened, so each recording has other ids. */
	header->recording_id = hash_text(hash_text(0, description->host), description->command);
	TABLE_FOR_EACH(entry, &description->events_by_id)
		header->recording_id += hash_number(0, entry->key);
	if (event_is_off_cpu(event)) {
		header->mode = MODE_WALL;
		header->unit = UNIT_NANOSECONDS;
		return;
	}
	header->timed = attributes->sample_type & PERF_SAMPLE_TIME;
	header->mode = MODE_CPU;
	header->unit = known ? known->unit : UNIT_EVENTS;
	*(attributes->freq ? &header->rate : &header->period) = attributes->sample_period;
	if (attributes->sample_period && header_weighs_time(header))
		*(attributes->freq ? &header->period : &header->rate) =
			SECOND / attributes->sample_period;
}

static void begin_stream(struct perf_import *importer, int64_t time)
{
	AUTO_FREE char *name = event_plain_name(importer->observer.chosen);
	SCOPED(catalog) catalog = { 0 };
	struct header header = importer->header;

	header.clock_origin = importer->header.clock_origin = time;
	header.event = name;
	header.backend = "perf.data";
	header.host = importer->description.host;
	header.command = importer->description.command;
	header.attributes = catalog_labels(
		&catalog, &(struct label){ ATTRIBUTE_ARCH, importer->saved.host.arch->name }, 1);
	header = catalog_header(&catalog, &header);
	importer->has_begun = true;
	write_event(importer, (struct event){ EVENT_BEGIN, .header = &header });
}

static void write_sample(struct model_output *output, const struct sample *sample,
			 enum gap_cause gap UNUSED)
{
	struct perf_import *importer = CONTAINER_OF(output, struct perf_import, output);
	struct event event = { EVENT_SAMPLE, .sample = *sample };

	if (!importer->has_begun)
		begin_stream(importer, sample->time);
	importer->reached = sample->time - importer->header.clock_origin;
	event.sample.time = importer->header.timed ? importer->reached : 0;
	write_event(importer, event);
}

static struct error *prepare(struct perf_import *importer, const struct import_options *options,
			     struct sink *sink)
{
	struct description *description = importer->data.description = &importer->description;
	struct observer *observer = &importer->observer;

	TRY(perf_data_open(&importer->data, options->path));
	TRY(event_choice_make(description, &importer->data, options->event, &observer->chosen));
	importer->saved = (struct saved_host){ description, .sysroot = options->sysroot };
	TRY(saved_host_init(&importer->saved));
	observer->saved = &importer->saved;
	observer_init(observer);
	describe_stream(&importer->header, description, observer->chosen);
	importer->output.sample = write_sample;
	importer->masker.keep = options->keep_secrets;
	importer->writer = stream_writer_create(sink, STREAM_GATHERED);
	importer->model = process_model_create(
		&(struct process_model_options){ .recording_id = importer->header.recording_id,
						 .host = &importer->saved.host,
						 .output = &importer->output });
	return NULL;
}

/* Returns false if no observation is ready, up to `horizon`. */
static bool apply_next(struct perf_import *importer, int64_t horizon)
{
	AUTO_FREE struct observation *next = observer_next(&importer->observer, horizon);

	if (next)
		process_model_apply(importer->model, next);
	return next;
}

/* perf has been round all the rings, so no later record is older than the round before. */
static void finish_round(struct perf_import *importer)
{
	while (apply_next(importer, importer->safe_time))
		continue;
	importer->safe_time = importer->observer.latest;

	/* The first samples of a file go out early too, so that a symbolizer can start. */
	importer->rounds++;
	if (importer->has_begun &&
	    (!importer->description.written_at || __builtin_popcountll(importer->rounds) == 1))
		write_event(importer,
			    (struct event){ EVENT_FLUSH, .horizon = importer->header.timed ?
									    importer->reached :
									    0 });
}

static struct error *take_record(struct perf_import *importer, struct cursor record)
{
	uint32_t type = record_type(record);

	if (type == RECORD_ATTRIBUTES) /* those at the start were read in choosing the event */
		return importer->has_kernel_records ?
			       error_create("another recording begins within it") :
			       NULL;
	if (type == RECORD_FINISHED_ROUND)
		finish_round(importer);
	if (type >= RECORD_FIRST_OF_PERF)
		return description_add_record(&importer->description, record);
	importer->has_kernel_records = true;
	TRY(observer_take(&importer->observer, record));
	while (queue_fullness(importer->observer.queue) > 50)
		apply_next(importer, INT64_MAX);
	return NULL;
}

static struct error *take_records(struct perf_import *importer)
{
	for (struct cursor record; !importer->write_error;) {
		TRY(perf_data_next(&importer->data, &record));
		if (!cursor_left(&record))
			break;
		TRY(take_record(importer, record));
	}
	return NULL;
}

struct error *import_perf_data(const struct import_options *options, struct sink *sink,
			       struct error **partial)
{
	const char *name = strcmp(options->path, "-") ? options->path : "standard input";
	AUTO(perf_import) importer = memory_allocate(1, sizeof(*importer));

	TRY(error_wrap(prepare(importer, options, sink), "%s", name));
	AUTO(error) damage = error_wrap(take_records(importer), "%s", name);

	observer_finish(&importer->observer);
	while (apply_next(importer, INT64_MAX))
		continue;
	if (!damage)
		TRY(error_wrap(
			event_choice_check(&importer->description, importer->observer.chosen), "%s",
			name));
	if (!importer->has_begun)
		begin_stream(importer, 0);
	write_event(importer,
		    (struct event){ EVENT_END, .end = { importer->reached, damage != NULL } });
	event_choice_summarize(&importer->description, importer->observer.chosen, options->event,
			       options->notice);
	process_model_summarize(importer->model, options->notice);
	*partial = TAKE(damage);
	return TAKE(importer->write_error);
}
