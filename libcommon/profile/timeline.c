#include "profile/timeline.h"

#include <stdlib.h>

#include "base/hash.h"
#include "formats/input.h"
#include "profile/waits.h"
#include "stream/memory_events.h"
#include "stream/wait_labels.h"

struct timeline_builder {
	struct timeline *timeline;
	struct table track_numbers; /* by a hash of the thread and the task */
	struct wait_tracker waits;
	int64_t wall_origin; /* of the segment's recording */
	bool timed;	     /* whether the segment is */
	bool any_untimed;
};

static void timeline_builder_deinit(struct timeline_builder *builder)
{
	table_deinit(&builder->track_numbers);
	wait_tracker_deinit(&builder->waits);
}

void timeline_deinit(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->tracks.count; i++)
		free(timeline->tracks.items[i].samples.items);
	free(timeline->tracks.items);
	profile_destroy(timeline->profile);
}

static void extend_to(struct timeline *timeline, int64_t time)
{
	timeline->start = MIN(time, timeline->start);
	timeline->end = MAX(time, timeline->end);
}

static struct timeline_track *find_track(struct timeline_builder *builder,
					 const struct stack *stack)
{
	struct timeline *timeline = builder->timeline;
	const char *task =
		stack->thread->tid == UNKNOWN_ID ? label_set_find(stack->labels, LABEL_TASK) : NULL;
	/* The profile holds each text once. */
	uint64_t key = hash_number(stack->thread->fingerprint, (uintptr_t)task);
	size_t index = table_index(&builder->track_numbers, key);

	if (index == timeline->tracks.count)
		*PUSH(&timeline->tracks) =
			(struct timeline_track){ stack->thread, task,
						 .wall_origin = builder->wall_origin };
	return &timeline->tracks.items[index];
}

/* The piece that seemed to end a wait of this length has turned out not to. */
static void reopen_wait(struct timeline_track *track, uint64_t length)
{
	size_t count = track->samples.count;

	while (count > 0 && track->samples.items[count - 1].wait != length)
		count--;
	if (count > 0)
		track->samples.items[count - 1].wait = 0;
}

static void add_sample(struct timeline_builder *builder, const struct sample *sample,
		       const struct wait *wait)
{
	struct profile *profile = builder->timeline->profile;
	size_t stack = profile_latest_stack(profile);
	struct timeline_track *track = find_track(builder, &profile->stacks.items[stack]);

	if (wait && wait->pieces > 1)
		reopen_wait(track, wait->length - sample->weight);
	*PUSH(&track->samples) =
		(struct timeline_sample){ sample->time, sample->count, sample->weight, stack,
					  wait ? wait->length : 0 };
	builder->any_untimed |= !builder->timed;
	extend_to(builder->timeline, sample->time);
}

static void add_event(struct timeline_builder *builder, const struct event *event)
{
	const struct wait *wait = wait_tracker_add(&builder->waits, event);

	if (event->type == EVENT_SAMPLE) {
		add_sample(builder, &event->sample, wait);
	} else if (event->type == EVENT_BEGIN) {
		const struct header *header = event->header;

		builder->timed = header->timed && !header_is_snapshot(header);
		builder->wall_origin =
			header->wall_origin ? time_add(header->wall_origin, -header->start) : 0;
		extend_to(builder->timeline, header->start);
	} else if (event->type == EVENT_END) {
		extend_to(builder->timeline, event->end.time);
	}
}

static int compare_samples(const void *left, const void *right)
{
	const struct timeline_sample *first = left, *second = right;

	return COMPARE(first->time, second->time) ?: COMPARE(first->stack, second->stack);
}

/* A stream has each thread's samples in order, but one thread may come in several inputs. */
static void sort_samples(struct timeline_track *track)
{
	struct timeline_sample *samples = track->samples.items;

	for (size_t i = 1; i < track->samples.count; i++) {
		if (samples[i].time < samples[i - 1].time) {
			SORT(samples, track->samples.count, compare_samples);
			return;
		}
	}
}

static int compare_tracks(const void *left, const void *right)
{
	const struct timeline_track *first = left, *second = right;

	return COMPARE(first->thread->recording_id, second->thread->recording_id) ?:
		       COMPARE(first->thread->pid, second->thread->pid)		  ?:
		       COMPARE(!!first->task, !!second->task)			  ?:
		       COMPARE(first->thread->tid, second->thread->tid)		  ?:
		       compare_samples(first->samples.items, second->samples.items);
}

struct error *timeline_read(struct timeline *timeline, struct inputs *inputs)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	SCOPED(timeline_builder) builder = { .timeline = timeline };
	struct event event;

	timeline->profile = profile_create(PROFILE_COMM | PROFILE_TID | PROFILE_LABELS |
						   PROFILE_STATE | PROFILE_PROCESS,
					   NULL);
	timeline->start = MAX_TIME;
	timeline->end = -MAX_TIME;
	do {
		TRY(reader_next(reader, &event));
		TRY(profile_add(timeline->profile, &event));
		add_event(&builder, &event);
	} while (event.type != EVENT_DONE);

	if (timeline->start > timeline->end)
		timeline->start = timeline->end = 0;
	timeline->timed = timeline->tracks.count > 0 && !builder.any_untimed;
	for (size_t i = 0; i < timeline->tracks.count; i++)
		sort_samples(&timeline->tracks.items[i]);
	SORT_LIST(&timeline->tracks, compare_tracks);
	return NULL;
}
