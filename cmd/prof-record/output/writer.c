#include "prof-record/output/writer.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/clock.h"
#include "host/live.h"

/* While more than this waits for the sink, samples are left out and count as lost. */
enum { MAX_UNWRITTEN_SIZE = 16 << 20 };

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

static struct header make_header(struct writer *writer, const char *backend, const char *subject)
{
	const struct record_options *options = writer->options;
	struct host *host = writer->host;
	struct header header = {
		.rate = options->rate,
		.period = options->period,
		.mode = options->mode == RECORD_WALL ? MODE_WALL : MODE_CPU,
		.timed = true,
		.unit = options->named_event ? options->named_event->unit : UNIT_EVENTS,
		.event = options->event,
		.clock = "CLOCK_MONOTONIC",
		.backend = backend,
		.host = host->name,
		.command = subject,
		.attributes = catalog_labels(
			&writer->catalog, &(struct label){ ATTRIBUTE_ARCH, host->arch->name }, 1),
	};

	if (getrandom(&header.recording_id, sizeof(header.recording_id), GRND_NONBLOCK) < 0)
		header.recording_id = (uint64_t)clock_read(CLOCK_REALTIME);
	header.recording_id = (uint64_t)TAPED(host->tape, header.recording_id, "recording id");
	return catalog_header(&writer->catalog, &header);
}

static bool takes_more(const struct writer *writer)
{
	return writer->stream && !writer->error && writer->file.unwritten <= MAX_UNWRITTEN_SIZE;
}

static void write_event(struct writer *writer, const struct event *event)
{
	struct event masked = *event;

	secret_masker_apply(&writer->masker, &masked);
	if (writer->stream && !writer->error)
		writer->error = stream_write(writer->stream, &masked);
}

/* Moves on to `time`, unless that lies behind, and returns where the stream now stands. */
static int64_t reach(struct writer *writer, int64_t time)
{
	writer->reached = MAX(writer->reached, time);
	return writer->reached - writer->header.clock_origin;
}

/* The nanoseconds of a sample's time are only jitter, and would take a tenth of the file. */
static int64_t reach_microsecond(struct writer *writer, int64_t time)
{
	return reach(writer, time) / MICROSECOND * MICROSECOND;
}

static void write_sample(struct writer *writer, struct event *event)
{
	event->type = EVENT_SAMPLE;
	event->sample.time = reach_microsecond(writer, event->sample.time);
	totals_add(&writer->totals, &event->sample);
	totals_add(&writer->unflushed, &event->sample);
	write_event(writer, event);
}

static void admit_loss(struct writer *writer)
{
	if (!writer->unwritten.weight)
		return;

	const struct frame *marker =
		catalog_named_frame(&writer->catalog, FRAME_MARKER, MARKER_LOST);
	const struct thread nobody = { .pid = UNKNOWN_ID,
				       .tid = UNKNOWN_ID,
				       .recording_id = writer->header.recording_id,
				       .host = writer->header.host };
	struct event event = { .sample = { .thread = catalog_thread(&writer->catalog, &nobody),
					   .frames = &marker,
					   .depth = 1,
					   .count = writer->unwritten.samples,
					   .weight = writer->unwritten.weight,
					   .state = STATE_RUNNING,
					   .flags = SAMPLE_LOST } };

	writer->unwritten = (struct totals){ 0 };
	write_sample(writer, &event);
}

/* Only [truncated] comes before such a marker. */
static bool has_root(const struct sample *sample, const char *marker)
{
	size_t index = sample->flags & SAMPLE_TRUNCATED ? 1 : 0;

	return index < sample->depth && sample->frames[index]->kind == FRAME_MARKER &&
	       !strcmp(sample->frames[index]->name, marker);
}

static void take_sample(struct model_output *input, const struct sample *taken, enum gap_cause gap)
{
	struct writer *writer = CONTAINER_OF(input, struct writer, input);
	struct event event = { .sample = *taken };
	struct sample *sample = &event.sample;
	uint64_t limit = writer->options->max_samples;

	if (writer_is_full(writer))
		return;
	if (!takes_more(writer)) {
		totals_add(&writer->unwritten, sample);
		return;
	}
	admit_loss(writer);
	if (limit && sample->count > limit - MIN(writer->totals.samples, limit)) {
		uint64_t count = limit - MIN(writer->totals.samples, limit);

		sample->weight = sample->weight / sample->count * count;
		sample->count = count;
	}
	writer->counts[gap] += sample->count;
	writer->approximate += has_root(sample, MARKER_APPROXIMATE) ? sample->count : 0;
	writer->script_missed += has_root(sample, MARKER_SCRIPT_MISSED) ? sample->count : 0;
	write_sample(writer, &event);
}

static void take_process(struct model_output *input, const struct process_info *process)
{
	struct writer *writer = CONTAINER_OF(input, struct writer, input);

	if (takes_more(writer))
		write_event(writer, &(struct event){ .type = EVENT_PROCESS, .process = *process });
}

void writer_init(struct writer *writer, const struct record_options *options, struct host *host,
		 const char *backend, const char *subject)
{
	writer->input = (struct model_output){ take_sample, take_process };
	writer->options = options;
	writer->masker.keep = options->keep_secrets;
	writer->host = host;
	writer->header = make_header(writer, backend, subject);
	writer->labels = parse_labels(&writer->catalog, &options->labels);
}

static void close_stream(struct writer *writer)
{
	if (!writer->stream)
		return;
	stream_writer_destroy(TAKE(writer->stream));
	async_file_close(&writer->file);
	error_destroy(TAKE(writer->error));
}

void writer_deinit(struct writer *writer)
{
	close_stream(writer);
	secret_masker_deinit(&writer->masker);
	catalog_deinit(&writer->catalog);
}

struct error *writer_begin(struct writer *writer, int64_t time)
{
	struct header *header = &writer->header;

	TRY(async_file_open(&writer->file, writer->destination));
	writer->stream = stream_writer_create(&writer->file.sink, STREAM_GATHERED);
	if (!writer->origin)
		writer->origin = time;
	writer->reached = header->clock_origin = time;
	live_host_read_clocks(writer->host);
	header->wall_origin = time + writer->host->epoch_offset;
	write_event(writer, &(struct event){ .type = EVENT_BEGIN, .header = header });
	return TAKE(writer->error);
}

struct error *writer_flush(struct writer *writer, int64_t time)
{
	if (!takes_more(writer))
		return TAKE(writer->error);
	write_event(writer, &(struct event){ .type = EVENT_FLUSH,
					     .horizon = reach_microsecond(writer, time) });
	if (!writer->error)
		writer->unflushed = (struct totals){ 0 };
	return TAKE(writer->error);
}

void writer_tell_end(struct writer *writer, struct recording_end end)
{
	end.recording_id = writer->header.recording_id;
	admit_loss(writer);
	write_event(writer, &(struct event){ .type = EVENT_RECORDING_END, .recording_end = end });
}

struct error *writer_end(struct writer *writer, int64_t time)
{
	if (!writer->stream)
		return NULL;

	/* The last sample may be the one that met the limit, well before `time`. */
	int64_t end = reach(writer, writer_is_full(writer) ? 0 : time);

	admit_loss(writer);
	write_event(writer, &(struct event){ .type = EVENT_END, .end.time = end });
	TRY(TAKE(writer->error));
	TRY(async_file_drain(&writer->file));
	writer->unflushed = (struct totals){ 0 };
	close_stream(writer);
	return NULL;
}

void writer_abandon(struct writer *writer)
{
	writer->unwritten.samples += writer->unflushed.samples;
	writer->unwritten.weight += writer->unflushed.weight;
	writer->totals.samples -= writer->unflushed.samples;
	writer->totals.weight -= writer->unflushed.weight;
	writer->totals.lost -= writer->unflushed.lost;
	writer->unflushed = (struct totals){ 0 };
	close_stream(writer);
}

bool writer_is_full(const struct writer *writer)
{
	return writer->options->max_samples &&
	       writer->totals.samples >= writer->options->max_samples;
}

static void explain_emptiness(const struct record_options *options)
{
	if (options->regions_only)
		cli_notice("no sample fell inside a region; profpipe-c(3) tells how to mark them");
	else if (record_uses_sampler(options))
		cli_notice("no script was seen at work; --lang leaves other programs out");
	else if (!record_counts_time(options))
		cli_notice("the event hardly happened; a lower --period samples more of it");
	else if (options->mode == RECORD_CPU)
		cli_notice("the target hardly ran on a CPU; --mode wall shows where it waits");
}

void writer_summarize(const struct writer *writer, bool has_switch_stacks)
{
	const struct totals *totals = &writer->totals;
	const uint64_t *counts = writer->counts;
	SCOPED(buffer) line = { 0 };

	buffer_printf(&line,
		      "%" PRIu64 " sample%s in %.2f s, %" PRIu64 " lost, %" PRIu64 " truncated",
		      totals->samples, totals->samples == 1 ? "" : "s",
		      (double)(writer->reached - writer->origin) / SECOND, totals->lost,
		      totals->truncated);
	if (writer->approximate)
		buffer_printf(&line, ", %" PRIu64 " as " MARKER_APPROXIMATE, writer->approximate);
	if (writer->script_missed)
		buffer_printf(&line, ", %" PRIu64 " as " MARKER_SCRIPT_MISSED,
			      writer->script_missed);
	for (enum gap_cause gap = GAP_KERNEL; gap < GAP_CAUSE_COUNT; gap++)
		if (counts[gap])
			buffer_printf(&line, ", %" PRIu64 " as %s", counts[gap], gap_marker(gap));
	cli_notice("%s", buffer_text(&line));

	if (writer->options->heap)
		return;
	if (!totals->samples)
		explain_emptiness(writer->options);
	if (totals->lost)
		cli_notice("the recorder or its reader fell behind; a lower rate (-F) loses less");
	if (counts[GAP_KERNEL] * 10 > totals->samples)
		cli_notice("system time has no stacks; for those, record as root or with "
			   "kernel.perf_event_paranoid at 1");
	if (counts[GAP_SHORT_WAIT] * 100 > totals->samples)
		cli_notice("%.0f%% of the time is in waits that ended before their stacks could be "
			   "read%s",
			   100 * (double)counts[GAP_SHORT_WAIT] / (double)totals->samples,
			   has_switch_stacks ?
				   "" :
				   "; perf events show those to root, or with CAP_PERFMON");
}
