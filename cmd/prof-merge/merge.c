/*
 * Each input is a lane, and a heap has the lane with the earliest sample on top. A file is opened
 * only when its time has come, so a month of rotated files costs what one does.
 */
#include "merge.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "formats/input.h"
#include "merged.h"
#include "stream/ordered.h"
#include "time_line.h"

struct lane {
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
	struct lane *lanes;
	size_t lane_count;
	struct lane **heap;
	size_t heap_count;
	struct catalog catalog;
	struct time_line time_line;
	struct merged merged;
};

static void merger_deinit(struct merger *merger)
{
	for (size_t i = 0; i < merger->lane_count; i++)
		reader_destroy(merger->lanes[i].reader);
	free(merger->lanes);
	free(merger->heap);
	catalog_deinit(&merger->catalog);
	time_line_deinit(&merger->time_line);
	merged_deinit(&merger->merged);
}

static bool can_reopen(const struct inputs *inputs, size_t index)
{
	struct stat status;

	return inputs->count > 0 && strcmp(inputs->paths[index], "-") != 0 &&
	       stat(inputs->paths[index], &status) == 0 && S_ISREG(status.st_mode);
}

/* Reads the lane's first header. */
static struct error *survey(struct merger *merger, struct lane *lane)
{
	struct inputs silent = *merger->inputs;
	bool waits = can_reopen(merger->inputs, lane->index);
	struct event begin;

	silent.notice = NULL;
	AUTO(reader) reader = ordered_reader_create(
		input_open_one(waits ? &silent : merger->inputs, lane->index));
	TRY(reader_next(reader, &begin));
	lane->first = catalog_header(&merger->catalog, begin.header);
	lane->header = &lane->first;
	if (!waits)
		lane->reader = TAKE(reader);
	time_line_note(&merger->time_line, &lane->first);
	return NULL;
}

static void enter_segment(struct merger *merger, struct lane *lane, const struct header *header)
{
	int64_t place = time_line_place(&merger->time_line, header);

	lane->header = header;
	lane->admitted = false;
	lane->shift = time_add(place, -header->start);
	lane->due = header->timed ? place : INT64_MIN;
}

static void leave_segment(struct merged *merged, const struct lane *lane, struct segment_end end)
{
	int64_t time = time_add(end.time, lane->shift);

	merged->partial |= end.partial;
	if (!lane->header->timed)
		merged->untimed_duration = time_add(merged->untimed_duration,
						    time_add(end.time, -lane->header->start));
	else if (time > merged->end_time)
		merged->end_time = time;
}

/* What stands for an unknown recording, so that equal pids of other inputs do not seem the same. */
static uint64_t substitute_recording_id(const struct lane *lane)
{
	return hash_number(lane->header->recording_id, lane->index) | 1;
}

static struct error *pass_skippable(struct merger *merger, const struct lane *lane,
				    struct event event)
{
	if (event.type == EVENT_PROCESS && !event.process.recording_id)
		event.process.recording_id = substitute_recording_id(lane);
	if (event.type == EVENT_RECORDING_END && !event.recording_end.recording_id)
		event.recording_end.recording_id = substitute_recording_id(lane);
	return stream_write(merger->merged.writer, &event);
}

static void hold_sample(struct merger *merger, struct lane *lane, const struct sample *sample)
{
	lane->sample = *sample;
	lane->has_sample = true;
	if (lane->header->timed)
		lane->due = lane->sample.time = time_add(sample->time, lane->shift);
	if (!sample->thread->recording_id) {
		struct thread draft = *sample->thread;

		draft.recording_id = substitute_recording_id(lane);
		lane->sample.thread = catalog_thread(&merger->catalog, &draft);
	}
}

/* Reads on to the lane's next sample, if it has one. */
static struct error *advance(struct merger *merger, struct lane *lane)
{
	struct event event;

	if (!lane->reader)
		lane->reader = ordered_reader_create(input_open_one(merger->inputs, lane->index));
	lane->has_sample = false;
	do {
		TRY(reader_next(lane->reader, &event));
		if (event.type == EVENT_SAMPLE)
			hold_sample(merger, lane, &event.sample);
		else if (event.type == EVENT_BEGIN)
			enter_segment(merger, lane, event.header);
		else if (event.type == EVENT_END)
			leave_segment(&merger->merged, lane, event.end);
		else if (event.type != EVENT_FLUSH && event.type != EVENT_DONE)
			TRY(pass_skippable(merger, lane, event));
	} while (!lane->has_sample && event.type != EVENT_DONE);
	return NULL;
}

static bool is_earlier(const struct lane *lane, const struct lane *other)
{
	return lane->due != other->due ? lane->due < other->due : lane->index < other->index;
}

static void sift_down(struct merger *merger, size_t place)
{
	struct lane **heap = merger->heap;
	struct lane *lane = heap[place];

	for (size_t child; (child = 2 * place + 1) < merger->heap_count; place = child) {
		if (child + 1 < merger->heap_count && is_earlier(heap[child + 1], heap[child]))
			child++;
		if (!is_earlier(heap[child], lane))
			break;
		heap[place] = heap[child];
	}
	heap[place] = lane;
}

static struct error *prepare(struct merger *merger)
{
	for (size_t i = 0; i < merger->lane_count; i++) {
		merger->lanes[i].index = i;
		merger->heap[merger->heap_count++] = &merger->lanes[i];
		TRY(survey(merger, &merger->lanes[i]));
	}
	merged_describe(&merger->merged, time_line_settle(&merger->time_line));
	for (size_t i = merger->lane_count; i-- > 0;) {
		merged_describe(&merger->merged, &merger->lanes[i].first);
		enter_segment(merger, &merger->lanes[i], &merger->lanes[i].first);
		sift_down(merger, i);
	}
	return merged_begin(&merger->merged);
}

static struct error *pass_sample(struct merger *merger, struct lane *lane)
{
	const struct inputs *inputs = merger->inputs;

	if (!lane->admitted)
		TRY(error_wrap(merged_admit(&merger->merged, lane->header), "%s",
			       inputs->count ? inputs->paths[lane->index] : "standard input"));
	lane->admitted = true;
	return merged_add(&merger->merged, &lane->sample, lane->header->timed);
}

struct error *merge_inputs(struct inputs *inputs, struct sink *sink)
{
	SCOPED(merger) merger = { .inputs = inputs,
				  .lane_count = inputs->count ? inputs->count : 1 };

	merger.lanes = memory_allocate(merger.lane_count, sizeof(*merger.lanes));
	merger.heap = memory_allocate(merger.lane_count, sizeof(*merger.heap));
	merger.merged.writer = stream_writer_create(sink, STREAM_GATHERED);
	TRY(prepare(&merger));
	while (merger.heap_count > 0) {
		struct lane *lane = merger.heap[0];

		if (lane->has_sample)
			TRY(pass_sample(&merger, lane));
		TRY(advance(&merger, lane));
		if (!lane->has_sample) {
			reader_destroy(TAKE(lane->reader));
			merger.heap[0] = merger.heap[--merger.heap_count];
		}
		sift_down(&merger, 0);
	}
	return merged_end(&merger.merged);
}
