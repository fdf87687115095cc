#include "stream/runs.h"

#include <stdlib.h>

/* Where a thread's latest sample left it. Ids, not frames: a SYMBOLS record may replace those. */
struct thread_position {
	uint32_t *stack;
	size_t depth;
	size_t capacity;
	size_t deepest;
	int64_t time;
};

void run_decoder_deinit(struct run_decoder *decoder)
{
	for (size_t i = 0; i < decoder->threads.count; i++)
		free(decoder->threads.items[i].stack);
	free(decoder->threads.items);
	free(decoder->entries.items);
	free(decoder->frames);
}

static struct error *deepen(struct run_decoder *decoder, struct thread_position *position,
			    size_t depth)
{
	decoder->stack_entries += depth - position->deepest;
	if (decoder->stack_entries > MAX_STACK_ENTRIES)
		return error_create("the segment's stacks pass the limit of %d frames in all",
				    MAX_STACK_ENTRIES);
	position->deepest = depth;
	RESERVE(position->stack, position->capacity, depth);
	RESERVE(decoder->frames, decoder->frame_capacity, depth);
	return NULL;
}

static struct error *read_stack(struct run_decoder *decoder, struct thread_position *position,
				const struct definition_list *frames, struct fields *fields)
{
	size_t kept = position->depth - field_uint(fields, "left", position->depth);
	size_t depth = kept + field_uint(fields, "entered", MAX_STACK_DEPTH - kept);

	if (depth > position->deepest)
		TRY(deepen(decoder, position, depth));
	if (depth > kept)
		field_ids(fields, "frame", frames->count, position->stack + kept, depth - kept);
	if (fields->bad_field)
		return fields_finish(fields);
	position->depth = depth;
	for (size_t i = 0; i < depth; i++)
		decoder->frames[i] = frames->items[position->stack[i] - 1];
	decoder->shared.frames = decoder->frames;
	decoder->shared.depth = depth;
	return NULL;
}

static struct run_entry read_entry(const struct header *header, uint64_t flags, int64_t last_time,
				   struct fields *fields)
{
	struct run_entry entry = { .count = 1 };
	int64_t step = field_sint(fields, "step", header->timed ? INT64_MAX : 0);

	if (__builtin_add_overflow(last_time, step, &entry.time) || entry.time > MAX_TIME ||
	    entry.time < -MAX_TIME)
		field_reject(fields, "step");
	if (flags & RUN_HAS_COUNTS)
		entry.count = field_uint(fields, "count", UINT64_MAX);
	if (flags & RUN_HAS_WEIGHTS)
		entry.weight = field_uint(fields, "weight", UINT64_MAX);
	else if (__builtin_mul_overflow(entry.count, header->period, &entry.weight))
		field_reject(fields, "count");
	return entry;
}

static struct error *read_entries(struct run_decoder *decoder, struct thread_position *position,
				  const struct header *header, uint64_t flags,
				  struct fields *fields)
{
	decoder->entries.count = decoder->next_entry = 0;
	do {
		struct run_entry entry = read_entry(header, flags, position->time, fields);

		*PUSH(&decoder->entries) = entry;
		position->time = entry.time;
		if (entry.time > decoder->latest_time)
			decoder->latest_time = entry.time;
		decoder->shared.count = entry.count;
		decoder->shared.weight = entry.weight;
		if (!totals_add(&decoder->totals, &decoder->shared))
			return totals_overflow();
	} while (cursor_left(&fields->cursor) > 0);
	return fields_finish(fields);
}

struct error *run_decoder_read(struct run_decoder *decoder, const struct definitions *definitions,
			       struct fields *fields)
{
	struct sample *shared = &decoder->shared;
	uint32_t thread = field_id(fields, "thread", definitions->threads.count);

	if (thread == 0)
		return fields_finish(fields);
	while (decoder->threads.count < thread)
		*PUSH(&decoder->threads) = (struct thread_position){ 0 };
	struct thread_position *position = &decoder->threads.items[thread - 1];

	shared->thread = definitions->threads.items[thread - 1];
	shared->state = (enum thread_state)field_uint(fields, "state", STATE_BLOCKED);
	uint64_t flags = field_uint(fields, "flags", RUN_FLAGS);
	shared->flags = flags & SAMPLE_FLAGS;
	shared->syscall = field_optional(fields, "syscall", &definitions->strings);
	shared->labels = field_optional(fields, "labels", &definitions->labels);
	TRY(read_stack(decoder, position, &definitions->frames, fields));
	return read_entries(decoder, position, &definitions->header, flags, fields);
}
