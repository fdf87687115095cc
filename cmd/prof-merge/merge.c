/*
 * A heap has the input with the earliest sample on top. A file is opened only when its time has
 * come, so a month of rotated files costs what one does.
 */
#include "merge.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/time_heap.h"
#include "formats/input.h"
#include "merged.h"
#include "stream/ordered.h"

struct merge_input {
	size_t index;		     /* among the inputs */
	struct reader *reader;	     /* NULL while a file waits */
	struct header first;	     /* of its first segment */
	const struct header *header; /* of its current segment */
	bool admitted;		     /* whether that has had a sample */
	int64_t shift;		     /* from the input's time line to the merged one */
	bool has_sample;
	struct sample sample;
	int64_t due; /* the time of that, or else of its beginning; INT64_MIN if it has none */
};

struct merger {
	struct inputs *inputs;
	struct merge_input *all;
	size_t count;
	struct time_heap heap; /* the inputs that have not ended */
	struct catalog catalog;
	struct table recordings;       /* the earliest of the first headers of each */
	const struct header *earliest; /* where the merged time line begins */
	struct merged merged;
};

static void merger_deinit(struct merger *merger)
{
	for (size_t i = 0; i < merger->count; i++)
		reader_destroy(merger->all[i].reader);
	free(merger->all);
	free(merger->heap.items);
	catalog_deinit(&merger->catalog);
	table_deinit(&merger->recordings);
	merged_deinit(&merger->merged);
}

/* A file is closed again until its time has come. A pipe has to stay open. */
static struct error *read_first_header(struct merger *merger, struct merge_input *input)
{
	struct inputs silent = *merger->inputs;
	bool waits = input_can_reopen(merger->inputs, input->index);
	struct event begin;

	silent.notice = NULL;
	AUTO(reader) reader = ordered_reader_create(
		input_open_one(waits ? &silent : merger->inputs, input->index));
	TRY(reader_next(reader, &begin));
	input->first = catalog_header(&merger->catalog, begin.header);
	input->header = &input->first;
	if (!waits)
		input->reader = TAKE(reader);
	return NULL;
}

/* A header that tells more of its time always wins, so that the line can place all the others. */
static bool is_better_origin(const struct header *header, const struct header *other)
{
	if (header->timed != other->timed)
		return header->timed;
	if (!header->wall_origin != !other->wall_origin)
		return header->wall_origin;
	return header->wall_origin ? header->wall_origin < other->wall_origin :
				     header->clock_origin < other->clock_origin;
}

static void choose_origin(struct merger *merger)
{
	for (size_t i = 0; i < merger->count; i++) {
		const struct header *header = &merger->all[i].first;
		const struct header *first = table_get(&merger->recordings, header->recording_id);

		if (header->recording_id && (!first || header->clock_origin < first->clock_origin))
			table_put(&merger->recordings, header->recording_id, header);
	}
	for (size_t i = 0; i < merger->count; i++) {
		const struct header *header = &merger->all[i].first;

		header = table_get(&merger->recordings, header->recording_id) ?: header;
		if (i == 0 || is_better_origin(header, merger->earliest))
			merger->earliest = header;
	}
}

/* Where on the merged time line a segment begins. */
static int64_t place_origin(const struct header *earliest, const struct header *header)
{
	if (header->wall_origin && earliest->wall_origin)
		return time_add(header->wall_origin, -earliest->wall_origin);
	if (!header->wall_origin && !earliest->wall_origin)
		return time_add(header->clock_origin, -earliest->clock_origin);
	return header->start; /* nothing relates the two, so they begin together */
}

static void enter_segment(struct merger *merger, struct merge_input *input,
			  const struct header *header)
{
	const struct header *first = table_get(&merger->recordings, header->recording_id) ?: header;
	/* Within a recording its own clock rules, since the wall clock can be set. */
	int64_t place = time_add(place_origin(merger->earliest, first),
				 time_add(header->clock_origin, -first->clock_origin));

	input->header = header;
	input->admitted = false;
	input->shift = time_add(place, -header->start);
	input->due = header->timed ? place : INT64_MIN;
}

static void leave_segment(struct merged *merged, const struct merge_input *input,
			  struct segment_end end)
{
	int64_t time = time_add(end.time, input->shift);

	merged->partial |= end.partial;
	if (!input->header->timed)
		merged->untimed_duration = time_add(merged->untimed_duration,
						    time_add(end.time, -input->header->start));
	else if (time > merged->end_time)
		merged->end_time = time;
}

/* What stands for an unknown recording, so that equal pids of other inputs do not seem the same. */
static uint64_t substitute_recording_id(const struct merge_input *input)
{
	return hash_number(input->header->recording_id, input->index) | 1;
}

static struct error *pass_skippable(struct merger *merger, const struct merge_input *input,
				    struct event event)
{
	if (event.type == EVENT_PROCESS && !event.process.recording_id)
		event.process.recording_id = substitute_recording_id(input);
	if (event.type == EVENT_RECORDING_END && !event.recording_end.recording_id)
		event.recording_end.recording_id = substitute_recording_id(input);
	return stream_write(merger->merged.writer, &event);
}

static void hold_sample(struct merger *merger, struct merge_input *input,
			const struct sample *sample)
{
	input->sample = *sample;
	input->has_sample = true;
	if (input->header->timed)
		input->due = input->sample.time = time_add(sample->time, input->shift);
	if (!sample->thread->recording_id) {
		struct thread draft = *sample->thread;

		draft.recording_id = substitute_recording_id(input);
		input->sample.thread = catalog_thread(&merger->catalog, &draft);
	}
}

/* Reads on to the input's next sample, if it has one. */
static struct error *advance(struct merger *merger, struct merge_input *input)
{
	struct event event;

	if (!input->reader)
		input->reader = ordered_reader_create(input_open_one(merger->inputs, input->index));
	input->has_sample = false;
	do {
		TRY(reader_next(input->reader, &event));
		if (event.type == EVENT_SAMPLE)
			hold_sample(merger, input, &event.sample);
		else if (event.type == EVENT_BEGIN)
			enter_segment(merger, input, event.header);
		else if (event.type == EVENT_END)
			leave_segment(&merger->merged, input, event.end);
		else if (event.type != EVENT_FLUSH && event.type != EVENT_DONE)
			TRY(pass_skippable(merger, input, event));
	} while (!input->has_sample && event.type != EVENT_DONE);
	return NULL;
}

static struct error *prepare(struct merger *merger)
{
	for (size_t i = 0; i < merger->count; i++) {
		merger->all[i].index = i;
		TRY(read_first_header(merger, &merger->all[i]));
	}
	choose_origin(merger);
	merged_describe(&merger->merged, merger->earliest);
	for (size_t i = merger->count; i-- > 0;) {
		merged_describe(&merger->merged, &merger->all[i].first);
		enter_segment(merger, &merger->all[i], &merger->all[i].first);
		time_heap_push(&merger->heap,
			       (struct timed_entry){ merger->all[i].due, i, &merger->all[i] });
	}
	return merged_begin(&merger->merged);
}

static struct error *pass_sample(struct merger *merger, struct merge_input *input)
{
	const struct inputs *inputs = merger->inputs;

	if (!input->admitted)
		TRY(error_wrap(merged_admit(&merger->merged, input->header), "%s",
			       inputs->count ? inputs->paths[input->index] : "standard input"));
	input->admitted = true;
	return merged_add(&merger->merged, &input->sample, input->header->timed);
}

struct error *merge_inputs(struct inputs *inputs, struct sink *sink)
{
	SCOPED(merger) merger = { .inputs = inputs, .count = inputs->count ? inputs->count : 1 };

	merger.all = memory_allocate(merger.count, sizeof(*merger.all));
	merger.merged.writer = stream_writer_create(sink, STREAM_GATHERED);
	TRY(prepare(&merger));
	for (struct merge_input *input; (input = time_heap_first(&merger.heap, INT64_MAX));) {
		if (input->has_sample)
			TRY(pass_sample(&merger, input));
		TRY(advance(&merger, input));
		if (input->has_sample) {
			time_heap_delay_first(&merger.heap, input->due);
		} else {
			reader_destroy(TAKE(input->reader));
			time_heap_remove_first(&merger.heap);
		}
	}
	return merged_end(&merger.merged);
}
