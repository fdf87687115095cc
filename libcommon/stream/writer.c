/* Turns samples into deltas and runs, and events into segments. */
#include "stream/writer.h"

#include <stdlib.h>

#include "stream/catalog.h"
#include "stream/definer.h"

/* Open runs are written out when one, or all together, have grown this large. */
enum { FULL_RUN_SIZE = 64 * 1024, FULL_OPEN_SIZE = 4 << 20 };

/* What the samples of a run have in common, besides their thread and stack. */
struct run_traits {
	uint32_t state;
	uint32_t flags;
	uint32_t syscall;
	uint32_t labels;
};

/* A thread, as a reader will know it once the open run has been written. */
struct track {
	uint64_t *stack; /* fingerprints */
	size_t depth;
	size_t capacity;
	size_t deepest;
	int64_t time;
	struct buffer run; /* the payload of the open run; empty if there is none */
	struct run_traits traits;
	bool listed; /* in `open` */
};

struct stream_writer {
	enum stream_layout layout;
	struct block_writer blocks;
	struct definer definer;
	struct catalog header_texts;
	struct header header;
	LIST_OF(struct track) tracks; /* by thread id, less one */
	LIST_OF(uint32_t) open;	      /* the threads that have opened a run, in that order */
	size_t open_size;
	size_t stack_entries; /* towards MAX_STACK_ENTRIES */
	struct totals segment_totals;
	struct totals totals;
};

struct stream_writer *stream_writer_create(struct sink *sink, enum stream_layout layout)
{
	struct stream_writer *writer = memory_allocate(1, sizeof(*writer));

	writer->layout = layout;
	block_writer_init(&writer->blocks, sink, layout != STREAM_PLAIN);
	writer->definer.blocks = &writer->blocks;
	return writer;
}

static void forget_segment(struct stream_writer *writer)
{
	for (size_t i = 0; i < writer->tracks.count; i++) {
		free(writer->tracks.items[i].stack);
		buffer_deinit(&writer->tracks.items[i].run);
	}
	writer->tracks.count = 0;
	writer->stack_entries = 0;
	writer->segment_totals = (struct totals){ 0 };
	definer_reset(&writer->definer);
}

void stream_writer_destroy(struct stream_writer *writer)
{
	if (!writer)
		return;
	forget_segment(writer);
	free(writer->tracks.items);
	free(writer->open.items);
	catalog_deinit(&writer->header_texts);
	block_writer_deinit(&writer->blocks);
	free(writer);
}

static void close_run(struct stream_writer *writer, struct track *track)
{
	if (track->run.size)
		block_writer_add(&writer->blocks, RECORD_SAMPLES, track->run.bytes,
				 track->run.size);
	writer->open_size -= track->run.size;
	track->run.size = 0;
	if (track->run.capacity > 512) /* so that many threads cannot each keep a large one */
		buffer_deinit(&track->run);
}

static void close_all_runs(struct stream_writer *writer)
{
	for (size_t i = 0; i < writer->open.count; i++) {
		struct track *track = &writer->tracks.items[writer->open.items[i] - 1];

		close_run(writer, track);
		track->listed = false;
	}
	writer->open.count = 0;
}

static void begin_segment(struct stream_writer *writer)
{
	block_writer_begin_segment(&writer->blocks);
	define_header(&writer->definer, &writer->header);
	block_writer_flush(&writer->blocks, 0);
}

static void end_segment(struct stream_writer *writer, uint64_t duration, bool partial)
{
	const struct totals *totals = &writer->segment_totals;
	const uint64_t values[] = { duration,	    partial,	       totals->samples,
				    totals->weight, totals->truncated, totals->stitched,
				    totals->lost,   totals->estimated };
	SCOPED(buffer) fields = { 0 };

	close_all_runs(writer);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		buffer_add_uleb(&fields, values[i]);
	block_writer_close(&writer->blocks, RECORD_END, &fields);
	forget_segment(writer);
}

/* Goes on in a fresh segment, from the horizon, if a table is past `quarters` of its limit. */
static void renew_segment(struct stream_writer *writer, size_t quarters)
{
	if (writer->definer.cost <= MAX_DEFINITIONS_COST / 4 * quarters &&
	    writer->stack_entries <= MAX_STACK_ENTRIES / 4 * quarters)
		return;
	struct header *header = &writer->header;
	int64_t elapsed = (int64_t)writer->blocks.horizon;

	end_segment(writer, (uint64_t)elapsed, false);
	header->start += elapsed;
	header->clock_origin = time_add(header->clock_origin, elapsed);
	if (header->wall_origin)
		header->wall_origin = time_add(header->wall_origin, elapsed);
	begin_segment(writer);
}

static struct run_traits traits_of(struct stream_writer *writer, const struct sample *sample)
{
	struct run_traits traits = { .state = sample->state,
				     .flags = sample->flags & SAMPLE_FLAGS };
	uint64_t usual_weight;

	if (sample->count != 1)
		traits.flags |= RUN_HAS_COUNTS;
	if (__builtin_mul_overflow(sample->count, writer->header.period, &usual_weight) ||
	    sample->weight != usual_weight)
		traits.flags |= RUN_HAS_WEIGHTS;
	traits.syscall = define_string(&writer->definer, sample->syscall);
	traits.labels = define_labels(&writer->definer, sample->labels);
	return traits;
}

static size_t shared_depth(const struct track *track, const struct sample *sample)
{
	size_t limit = MIN(track->depth, sample->depth);
	size_t shared = 0;

	while (shared < limit && track->stack[shared] == sample->frames[shared]->fingerprint)
		shared++;
	return shared;
}

static void add_stack_delta(struct stream_writer *writer, struct track *track,
			    const struct sample *sample, size_t shared)
{
	buffer_add_uleb(&track->run, track->depth - shared);
	buffer_add_uleb(&track->run, sample->depth - shared);
	if (sample->depth > track->deepest) {
		writer->stack_entries += sample->depth - track->deepest;
		track->deepest = sample->depth;
		RESERVE(track->stack, track->capacity, sample->depth);
	}
	for (size_t i = shared; i < sample->depth; i++) {
		buffer_add_uleb(&track->run, define_frame(&writer->definer, sample->frames[i]));
		track->stack[i] = sample->frames[i]->fingerprint;
	}
	track->depth = sample->depth;
}

/* Leaves the thread with an open run that the sample can join. */
static void prepare_run(struct stream_writer *writer, uint32_t thread, const struct sample *sample)
{
	struct track *track = &writer->tracks.items[thread - 1];
	struct run_traits traits = traits_of(writer, sample);
	bool plain = writer->layout == STREAM_PLAIN;
	size_t shared = plain ? 0 : shared_depth(track, sample);

	if (!plain && track->run.size && track->run.size < FULL_RUN_SIZE &&
	    shared == track->depth && shared == sample->depth &&
	    !memcmp(&traits, &track->traits, sizeof(traits)))
		return;
	if (writer->layout == STREAM_GATHERED && writer->open_size < FULL_OPEN_SIZE)
		close_run(writer, track);
	else
		close_all_runs(writer);
	if (!track->listed)
		*PUSH(&writer->open) = thread;
	track->listed = true;
	track->traits = traits;
	buffer_add_uleb(&track->run, thread);
	buffer_add_uleb(&track->run, traits.state);
	buffer_add_uleb(&track->run, traits.flags);
	buffer_add_uleb(&track->run, traits.syscall);
	buffer_add_uleb(&track->run, traits.labels);
	add_stack_delta(writer, track, sample, shared);
	writer->open_size += track->run.size;
}

static void join_run(struct stream_writer *writer, struct track *track, const struct sample *sample)
{
	int64_t time = writer->header.timed ? time_add(sample->time, -writer->header.start) : 0;
	size_t size_before = track->run.size;

	buffer_add_uleb(&track->run, zigzag_encode(time - track->time));
	track->time = time;
	if (track->traits.flags & RUN_HAS_COUNTS)
		buffer_add_uleb(&track->run, sample->count);
	if (track->traits.flags & RUN_HAS_WEIGHTS)
		buffer_add_uleb(&track->run, sample->weight);
	writer->open_size += track->run.size - size_before;
	if (writer->open_size >= FULL_OPEN_SIZE)
		close_all_runs(writer);
}

static struct error *write_sample(struct stream_writer *writer, const struct sample *sample)
{
	if (sample->depth > MAX_STACK_DEPTH)
		return error_create("cannot write a stack of %zu frames: the limit is %d",
				    sample->depth, MAX_STACK_DEPTH);
	renew_segment(writer, 3);
	if (!totals_add(&writer->totals, sample) || !totals_add(&writer->segment_totals, sample))
		return totals_overflow();

	uint32_t thread = define_thread(&writer->definer, sample->thread);
	if (thread > writer->tracks.count)
		*PUSH(&writer->tracks) = (struct track){ 0 };
	prepare_run(writer, thread, sample);
	join_run(writer, &writer->tracks.items[thread - 1], sample);
	return NULL;
}

/* `time` within the segment, but never before what has been promised. */
static uint64_t from_horizon_on(const struct stream_writer *writer, int64_t time)
{
	int64_t elapsed = time_add(time, -writer->header.start);

	return (uint64_t)MAX(elapsed, (int64_t)writer->blocks.horizon);
}

struct error *stream_write(struct stream_writer *writer, const struct event *event)
{
	switch (event->type) {
	case EVENT_BEGIN:
		catalog_deinit(&writer->header_texts);
		writer->header = catalog_header(&writer->header_texts, event->header);
		begin_segment(writer);
		break;
	case EVENT_SAMPLE:
		TRY(write_sample(writer, &event->sample));
		break;
	case EVENT_FLUSH:
		close_all_runs(writer);
		block_writer_flush(&writer->blocks, from_horizon_on(writer, event->horizon));
		/* A split at a horizon keeps time order, so split here before a sample must. */
		renew_segment(writer, 2);
		break;
	case EVENT_PROCESS:
	case EVENT_RECORDING_END:
	case EVENT_FOREIGN:
		close_all_runs(writer); /* so that the record keeps its place among the samples */
		define_skippable(&writer->definer, event);
		break;
	case EVENT_END:
		end_segment(writer, from_horizon_on(writer, event->end.time), event->end.partial);
		break;
	case EVENT_DONE:
		break;
	}
	return TAKE(writer->blocks.failure);
}

const struct totals *stream_writer_totals(const struct stream_writer *writer)
{
	return &writer->totals;
}

struct error *stream_write_all(struct stream_writer *writer, struct reader *reader)
{
	struct event event;

	do {
		struct error *error = reader_next(reader, &event);

		if (error) {
			close_all_runs(writer);
			if (writer->blocks.block.size > 0)
				block_writer_flush(&writer->blocks, writer->blocks.horizon);
			return error;
		}
		TRY(stream_write(writer, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}
