#include "prof-record/output/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "prof-record/host/live.h"
#include "prof-record/output/file.h"
#include "prof-record/sources/channel/label_table.h"
#include "stream/catalog.h"
#include "stream/writer.h"

/* Time without a stack, of one cause. */
struct gap_account {
	const struct frame *marker;
	uint64_t remainder; /* less than a period, carried to the next gap */
	uint64_t count;
};

struct transcript {
	const struct record_options *options;
	struct process_model *model;
	struct catalog catalog;
	struct header header;
	struct label_table *labels;
	struct gap_account gaps[GAP_UNSAMPLED + 1];
	struct totals totals;
	struct async_file *spool;
	struct stream_writer *writer;
	int64_t origin;	 /* when the first stream began */
	int64_t reached; /* the time of the latest sample or flush */
};

static const struct label_set *parse_labels(struct catalog *catalog, const struct text_list *texts)
{
	struct label labels[MAX_LABELS];

	for (size_t i = 0; i < texts->count; i++) {
		const char *text = texts->items[i];
		size_t key_size = strcspn(text, "=");

		labels[i] = (struct label){ .key = catalog_text_from(catalog, text, key_size),
					    .value = text + key_size + 1 };
	}
	return catalog_labels(catalog, labels, texts->count);
}

static struct header make_header(struct transcript *transcript, const char *backend,
				 const char *subject)
{
	struct utsname system = { 0 };
	struct header header = {
		.rate = transcript->options->rate,
		.period = (uint64_t)record_period(transcript->options),
		.mode = transcript->options->mode == RECORD_WALL ? MODE_WALL : MODE_CPU,
		.timed = true,
		.unit = UNIT_NANOSECONDS,
		.clock = "monotonic",
		.backend = backend,
		.host = system.nodename,
		.command = subject,
	};

	uname(&system);
	if (getrandom(&header.recording_id, sizeof(header.recording_id), GRND_NONBLOCK) < 0)
		header.recording_id = (uint64_t)clock_read(CLOCK_REALTIME);
	return catalog_header(&transcript->catalog, &header);
}

struct transcript *transcript_create(const struct record_options *options, const char *backend,
				     const char *subject)
{
	static const char *const markers[] = {
		[GAP_LOST] = MARKER_LOST,
		[GAP_KERNEL] = MARKER_KERNEL,
		[GAP_UNSAMPLED] = MARKER_UNSAMPLED,
	};
	struct transcript *transcript = memory_allocate(1, sizeof(*transcript));

	transcript->options = options;
	transcript->header = make_header(transcript, backend, subject);
	transcript->labels =
		label_table_create(parse_labels(&transcript->catalog, &options->labels));
	for (size_t cause = 0; cause < COUNT_OF(markers); cause++)
		transcript->gaps[cause].marker =
			catalog_named_frame(&transcript->catalog, FRAME_MARKER, markers[cause]);
	transcript->model = process_model_create(&(struct process_model_options){
		.method = options->unwind,
		.recording_id = transcript->header.recording_id,
		.host = live_host(),
	});
	return transcript;
}

void transcript_destroy(struct transcript *transcript)
{
	if (!transcript)
		return;
	stream_writer_destroy(transcript->writer);
	async_file_destroy(transcript->spool);
	process_model_destroy(transcript->model);
	label_table_destroy(transcript->labels);
	catalog_deinit(&transcript->catalog);
	free(transcript);
}

struct error *transcript_begin(struct transcript *transcript, struct sink *sink, int64_t time)
{
	struct header *header = &transcript->header;

	TRY(async_file_create(sink, &transcript->spool));
	transcript->writer =
		stream_writer_create(async_file_sink(transcript->spool), STREAM_GATHERED);
	if (!transcript->origin)
		transcript->origin = time;
	transcript->reached = time;
	header->clock_origin = time;
	header->wall_origin = clock_read(CLOCK_REALTIME) - (clock_now() - time);
	return stream_write(transcript->writer,
			    &(struct event){ .type = EVENT_BEGIN, .header = header });
}

/* Moves on to `time`, unless that lies behind, and returns where the stream now stands. */
static int64_t reach(struct transcript *transcript, int64_t time)
{
	if (time > transcript->reached)
		transcript->reached = time;
	return transcript->reached - transcript->header.clock_origin;
}

static struct error *write_sample(struct transcript *transcript, struct event *event,
				  enum label_use use)
{
	struct sample *sample = &event->sample;
	uint64_t limit = transcript->options->max_samples;
	struct thread_labels labels =
		label_table_find(transcript->labels, sample->thread, transcript->reached, use);

	/* What was lost may have been inside a region. */
	if (transcript->options->regions_only && !labels.is_in_region &&
	    !(sample->flags & SAMPLE_LOST))
		sample->count = 0;
	if (limit && sample->count > limit - transcript->totals.samples) {
		sample->count = limit - transcript->totals.samples;
		sample->weight = sample->count * transcript->header.period;
	}
	if (!sample->count)
		return NULL;
	event->type = EVENT_SAMPLE;
	sample->time = transcript->reached - transcript->header.clock_origin;
	sample->labels = labels.set;
	totals_add(&transcript->totals, sample);
	return stream_write(transcript->writer, event);
}

static struct error *add_gap(struct transcript *transcript, int32_t pid, int32_t tid,
			     struct observed_gap gap)
{
	struct gap_account *account = &transcript->gaps[gap.cause];
	uint64_t period = transcript->header.period;
	uint64_t count = (account->remainder + gap.weight) / period;

	account->remainder = (account->remainder + gap.weight) % period;
	if (!count)
		return NULL;

	struct event event = { .sample = {
				       .thread = process_model_thread(transcript->model, pid, tid),
				       .frames = &account->marker,
				       .depth = 1,
				       .count = count,
				       .weight = count * period,
				       .state = gap.state ? gap.state : STATE_RUNNING,
				       .flags = gap.cause == GAP_LOST ? SAMPLE_LOST :
									SAMPLE_ESTIMATED,
			       } };
	TRY(write_sample(transcript, &event, LABELS_NOW));
	account->count += event.sample.count;
	return NULL;
}

/* Writes the loss that built up while the reader was too far behind to be told. */
static struct error *admit_loss(struct transcript *transcript)
{
	return add_gap(transcript, UNKNOWN_ID, UNKNOWN_ID,
		       (struct observed_gap){ .cause = GAP_LOST });
}

/* A sample that was taken late stands for all those that were due meanwhile. */
static struct event weighed_sample(const struct transcript *transcript, uint64_t weight)
{
	uint64_t period = transcript->header.period;
	uint64_t count = (weight + period / 2) / period;

	return (struct event){ .sample = { .count = count ? count : 1, .weight = weight } };
}

static struct error *add_sample(struct transcript *transcript,
				const struct observation *observation)
{
	struct event event = weighed_sample(transcript, observation->sample.weight);

	process_model_resolve(transcript->model, observation, &event.sample);
	return write_sample(transcript, &event,
			    observation->sample.flags & OBSERVED_REPEATABLE ? LABELS_NOW_TO_KEEP :
									      LABELS_NOW);
}

static struct error *add_sweep(struct transcript *transcript, const struct observation *observation)
{
	const struct observed_sweep *sweep = &observation->sweep;
	const struct event blank = weighed_sample(transcript, sweep->weight);
	const struct observed_gap gap = { GAP_UNSAMPLED, sweep->weight,
					  sweep->is_runnable ? STATE_RUNNABLE : STATE_BLOCKED };

	for (size_t i = 0; i < sweep->count; i++) {
		struct event event = blank;

		if (!process_model_repeat(transcript->model, sweep->tids[i], &event.sample)) {
			TRY(add_gap(transcript, observation->pid, sweep->tids[i], gap));
			continue;
		}
		if (sweep->is_runnable) {
			event.sample.state = STATE_RUNNABLE;
			event.sample.syscall = NULL;
			event.sample.flags |= SAMPLE_ESTIMATED;
		}
		TRY(write_sample(transcript, &event,
				 sweep->is_runnable ? LABELS_AS_KEPT : LABELS_NOW));
	}
	return NULL;
}

/* Leaves a sample out of the stream, though later sweeps may yet repeat it. */
static void pass_over(struct transcript *transcript, const struct observation *observation)
{
	struct sample unused = { 0 };

	if (observation->type == OBSERVED_SAMPLE &&
	    (observation->sample.flags & OBSERVED_REPEATABLE))
		process_model_resolve(transcript->model, observation, &unused);
}

static struct error *add_time(struct transcript *transcript, const struct observation *observation)
{
	if (observation->time < transcript->origin || transcript_is_full(transcript)) {
		pass_over(transcript, observation);
		return NULL;
	}
	reach(transcript, observation->time);
	if (async_file_is_full(transcript->spool)) {
		transcript->gaps[GAP_LOST].remainder += observation_weight(observation);
		pass_over(transcript, observation);
		return NULL;
	}
	TRY(admit_loss(transcript));
	if (observation->type == OBSERVED_SAMPLE)
		return add_sample(transcript, observation);
	if (observation->type == OBSERVED_SWEEP)
		return add_sweep(transcript, observation);
	return add_gap(transcript, observation->pid, observation->tid, observation->gap);
}

struct error *transcript_add(struct transcript *transcript, const struct observation *observation)
{
	if (observation_weight(observation))
		return add_time(transcript, observation);
	process_model_apply(transcript->model, observation);
	label_table_apply(transcript->labels, observation);
	return NULL;
}

struct error *transcript_flush(struct transcript *transcript, int64_t time)
{
	if (async_file_is_full(transcript->spool))
		return NULL;
	return stream_write(
		transcript->writer,
		&(struct event){ .type = EVENT_FLUSH, .horizon = reach(transcript, time) });
}

struct error *transcript_end(struct transcript *transcript, int64_t time)
{
	/* The last sample may be the one that filled the transcript, well before `time`. */
	int64_t end = reach(transcript, transcript_is_full(transcript) ? 0 : time);

	TRY(admit_loss(transcript));
	TRY(stream_write(transcript->writer,
			 &(struct event){ .type = EVENT_END, .end.time = end }));
	TRY(async_file_drain(transcript->spool));
	stream_writer_destroy(TAKE(transcript->writer));
	async_file_destroy(TAKE(transcript->spool));
	return NULL;
}

bool transcript_is_full(const struct transcript *transcript)
{
	uint64_t limit = transcript->options->max_samples;

	return limit && transcript->totals.samples >= limit;
}

const struct totals *transcript_totals(const struct transcript *transcript)
{
	return &transcript->totals;
}

void transcript_summarize(const struct transcript *transcript)
{
	const struct totals *totals = &transcript->totals;
	uint64_t kernel = transcript->gaps[GAP_KERNEL].count;
	uint64_t unsampled = transcript->gaps[GAP_UNSAMPLED].count;
	SCOPED(buffer) line = { 0 };

	buffer_printf(&line,
		      "%" PRIu64 " sample%s in %.2f s, %" PRIu64 " lost, %" PRIu64 " truncated",
		      totals->samples, totals->samples == 1 ? "" : "s",
		      (double)(transcript->reached - transcript->origin) / SECOND, totals->lost,
		      totals->truncated);
	if (totals->stitched)
		buffer_printf(&line, ", %" PRIu64 " stitched", totals->stitched);
	if (kernel)
		buffer_printf(&line, ", %" PRIu64 " as " MARKER_KERNEL, kernel);
	if (unsampled)
		buffer_printf(&line, ", %" PRIu64 " as " MARKER_UNSAMPLED, unsampled);
	cli_notice("%s", buffer_text(&line));
	if (!totals->samples && transcript->options->regions_only)
		cli_notice("no sample fell inside a region; profpipe(3) tells how to mark them");
	else if (!totals->samples && transcript->options->language)
		cli_notice("no script was seen at work; --lang leaves other programs out");
	else if (!totals->samples && transcript->options->mode == RECORD_CPU)
		cli_notice("the target hardly ran on a CPU; --mode wall shows where it waits");
	if (totals->lost)
		cli_notice("the recorder or its reader fell behind; a lower rate (-F) loses less");
	if (kernel * 10 > totals->samples)
		cli_notice("system time has no stacks; for those, record as root or with "
			   "kernel.perf_event_paranoid at 1");
	process_model_summarize(transcript->model, cli_notice);
}
