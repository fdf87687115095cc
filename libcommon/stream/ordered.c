#include "stream/ordered.h"

#include <stdlib.h>
#include <string.h>

/* The frames of one or more held samples: those of a run share theirs. */
struct held_stack {
	size_t users;
	size_t depth;
	const struct frame *frames[];
};

struct held_sample {
	struct sample sample;
	struct held_stack *stack;
	uint64_t arrival;
};

struct ordered_reader {
	struct reader reader;
	struct reader *inner;
	bool timed;
	/* The first `due` are sorted, to be yielded from `next` on. */
	LIST_OF(struct held_sample) held;
	size_t next;
	size_t due;
	size_t left_over; /* how many stayed after the latest sorting */
	size_t held_bytes;
	uint64_t arrivals;
	struct event deferred; /* follows the due samples; EVENT_DONE if nothing does */
	struct error *failure; /* of `inner`; follows all the samples that came before it */
};

static size_t stack_size(size_t depth)
{
	return sizeof(struct held_stack) + depth * sizeof(const struct frame *);
}

static bool has_frames_of(const struct held_stack *stack, const struct sample *sample)
{
	return stack->depth == sample->depth &&
	       (!stack->depth || !memcmp(stack->frames, sample->frames,
					 stack->depth * sizeof(const struct frame *)));
}

static void hold(struct ordered_reader *reader, const struct sample *sample)
{
	size_t count = reader->held.count;
	struct held_stack *stack = count ? reader->held.items[count - 1].stack : NULL;

	if (!stack || !has_frames_of(stack, sample)) {
		stack = memory_allocate(1, stack_size(sample->depth));
		stack->depth = sample->depth;
		for (size_t i = 0; i < sample->depth; i++)
			stack->frames[i] = sample->frames[i];
		reader->held_bytes += stack_size(stack->depth);
	}
	stack->users++;
	struct held_sample *held = PUSH(&reader->held);
	*held = (struct held_sample){ *sample, stack, reader->arrivals++ };
	held->sample.frames = stack->frames;
	reader->held_bytes += sizeof(*held);
}

static void drop_first(struct ordered_reader *reader, size_t count)
{
	struct held_sample *items = reader->held.items;

	if (count == 0)
		return;
	for (size_t i = 0; i < count; i++) {
		if (--items[i].stack->users > 0)
			continue;
		reader->held_bytes -= stack_size(items[i].stack->depth);
		free(items[i].stack);
	}
	reader->held.count -= count;
	reader->held_bytes -= count * sizeof(*items);
	memmove(items, items + count, reader->held.count * sizeof(*items));
}

static int compare_held(const void *left, const void *right)
{
	const struct held_sample *a = left;
	const struct held_sample *b = right;

	if (a->sample.time != b->sample.time)
		return a->sample.time < b->sample.time ? -1 : 1;
	if (a->sample.thread->pid != b->sample.thread->pid)
		return a->sample.thread->pid < b->sample.thread->pid ? -1 : 1;
	if (a->sample.thread->tid != b->sample.thread->tid)
		return a->sample.thread->tid < b->sample.thread->tid ? -1 : 1;
	return COMPARE(a->arrival, b->arrival);
}

/* Makes the samples before `horizon` due, but no more than `limit`. */
static void release(struct ordered_reader *reader, int64_t horizon, size_t limit)
{
	SORT_LIST(&reader->held, compare_held);
	while (reader->due < limit && reader->held.items[reader->due].sample.time < horizon)
		reader->due++;
	reader->left_over = reader->held.count - reader->due;
}

/* Returns whether the event is to be yielded at once. */
static bool take(struct ordered_reader *reader, const struct event *event)
{
	if (event->type == EVENT_BEGIN)
		reader->timed = event->header->timed;
	if (!reader->timed)
		return true;
	if (event->type == EVENT_SAMPLE) {
		hold(reader, &event->sample);
		if (reader->held_bytes > ORDERED_MAX_HELD_BYTES)
			release(reader, INT64_MAX, reader->held.count / 2);
		return false;
	}
	if (event->type == EVENT_END) {
		release(reader, INT64_MAX, reader->held.count);
	} else if (event->type == EVENT_FLUSH) {
		/* Sorting the same samples at each small step would take quadratic time. */
		if (reader->held.count < reader->left_over + reader->left_over / 8)
			return false;
		release(reader, event->horizon, reader->held.count);
	} else {
		return true;
	}
	reader->deferred = *event;
	return false;
}

static struct error *next_event(struct reader *base, struct event *event)
{
	struct ordered_reader *reader = CONTAINER_OF(base, struct ordered_reader, reader);

	for (;;) {
		if (reader->next < reader->due) {
			event->type = EVENT_SAMPLE;
			event->sample = reader->held.items[reader->next++].sample;
			return NULL;
		}
		drop_first(reader, reader->due);
		reader->next = reader->due = 0;
		if (reader->failure)
			return TAKE(reader->failure);
		if (reader->deferred.type != EVENT_DONE) {
			*event = reader->deferred;
			reader->deferred.type = EVENT_DONE;
			return NULL;
		}
		reader->failure = reader_next(reader->inner, event);
		if (reader->failure)
			release(reader, INT64_MAX, reader->held.count);
		else if (take(reader, event))
			return NULL;
	}
}

static void destroy(struct reader *base)
{
	struct ordered_reader *reader = CONTAINER_OF(base, struct ordered_reader, reader);

	drop_first(reader, reader->held.count);
	free(reader->held.items);
	error_destroy(reader->failure);
	reader_destroy(reader->inner);
	free(reader);
}

struct reader *ordered_reader_create(struct reader *inner)
{
	struct ordered_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->reader = (struct reader){ next_event, destroy };
	reader->inner = inner;
	reader->deferred.type = EVENT_DONE;
	return &reader->reader;
}
