/*
 * A stack is known by the chained hash of its frames' fingerprints, so a sample costs one lookup
 * however deep it is. The tree is touched only for a stack that is new.
 */
#include "profile/profile.h"

#include <stdlib.h>

#include "base/hash.h"
#include "formats/input.h"
#include "profile/threads.h"

struct profile_builder {
	struct catalog catalog;
	struct thread_index threads;
	struct table functions;
	struct table locations;		/* by the frame's fingerprint */
	struct table calls;		/* by the hash of the path */
	struct table stacks;		/* the index, plus one */
	const struct header *unchecked; /* the segment's header, until its first sample */
	int64_t segment_start;
	uint64_t path_hashes[MAX_STACK_DEPTH];
};

struct profile *profile_create(unsigned detail)
{
	struct profile *profile = memory_allocate(1, sizeof(*profile));

	profile->builder = memory_allocate(1, sizeof(*profile->builder));
	profile->builder->threads.detail = detail;
	profile->header.unit = UNIT_SAMPLES;
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	struct profile_builder *builder = profile->builder;
	catalog_deinit(&builder->catalog);
	thread_index_deinit(&builder->threads);
	table_deinit(&builder->functions);
	table_deinit(&builder->locations);
	table_deinit(&builder->calls);
	table_deinit(&builder->stacks);
	free(builder);
	free(profile->stacks.items);
	free(profile->calls.items);
	free(profile->locations.items);
	free(profile->functions.items);
	free(profile);
}

static const struct function *find_function(struct profile *profile, const struct frame *frame,
					    const char *name)
{
	struct profile_builder *builder = profile->builder;
	uint64_t key = hash_text(hash_text(0, name), frame->module ? frame->module->path : NULL);
	struct function *function = table_get(&builder->functions, key);

	if (function)
		return function;
	function = arena_allocate(&builder->catalog.arena, 1, sizeof(*function));
	*function = (struct function){ profile->functions.count, name, frame->module, frame->kind };
	*PUSH(&profile->functions) = function;
	table_put(&builder->functions, key, function);
	return function;
}

static const struct location *find_location(struct profile *profile, const struct frame *frame)
{
	struct profile_builder *builder = profile->builder;
	struct location *location = table_get(&builder->locations, frame->fingerprint);

	if (location)
		return location;
	size_t count = frame_function_count(frame);
	location = arena_allocate(&builder->catalog.arena, 1,
				  sizeof(*location) + count * sizeof(*location->functions));
	location->index = profile->locations.count;
	location->frame = catalog_frame(&builder->catalog, frame);
	location->function_count = count;
	for (size_t i = 0; i < count; i++)
		location->functions[i] = find_function(profile, location->frame,
						       frame_function(location->frame, i).function);
	*PUSH(&profile->locations) = location;
	table_put(&builder->locations, frame->fingerprint, location);
	return location;
}

/* Climbs from the leaf to the deepest call that the tree has, and adds the rest below it. */
static const struct call *find_leaf(struct profile *profile, const struct sample *sample)
{
	struct profile_builder *builder = profile->builder;
	const struct call *caller = NULL;
	size_t known = sample->depth;

	while (known > 0 && !(caller = table_get(&builder->calls, builder->path_hashes[known - 1])))
		known--;
	for (size_t i = known; i < sample->depth; i++) {
		struct call *call = arena_allocate(&builder->catalog.arena, 1, sizeof(*call));

		*call = (struct call){ profile->calls.count, caller,
				       find_location(profile, sample->frames[i]) };
		*PUSH(&profile->calls) = call;
		table_put(&builder->calls, builder->path_hashes[i], call);
		caller = call;
	}
	return caller;
}

/* The sample's stack but for its frames, with only the detail that the profile keeps. */
static struct stack draft_stack(struct profile_builder *builder, const struct sample *sample)
{
	struct stack stack = {
		.thread = thread_index_reduce(&builder->threads, &builder->catalog, sample->thread),
		.flags = sample->flags,
	};

	if (builder->threads.detail & PROFILE_LABELS)
		stack.labels = sample->labels;
	if (builder->threads.detail & PROFILE_STATE) {
		stack.state = sample->state;
		stack.syscall = sample->syscall;
	}
	return stack;
}

static struct stack *find_stack(struct profile *profile, const struct sample *sample)
{
	struct profile_builder *builder = profile->builder;
	struct stack stack = draft_stack(builder, sample);
	uint64_t key = 0;

	for (size_t i = 0; i < sample->depth; i++)
		key = builder->path_hashes[i] = hash_chain(key, sample->frames[i]->fingerprint);
	key = hash_number(hash_chain(key, stack.thread->fingerprint),
			  (uint64_t)stack.flags << 8 | stack.state);
	if (stack.labels)
		key = hash_chain(key, stack.labels->fingerprint);
	if (stack.syscall)
		key = hash_text(key, stack.syscall);

	uint64_t number = table_get_number(&builder->stacks, key);
	if (number)
		return &profile->stacks.items[number - 1];
	stack.leaf = find_leaf(profile, sample);
	stack.syscall = catalog_text(&builder->catalog, stack.syscall);
	if (stack.labels)
		stack.labels = catalog_labels(&builder->catalog, stack.labels->labels,
					      stack.labels->count);
	*PUSH(&profile->stacks) = stack;
	table_put_number(&builder->stacks, key, profile->stacks.count);
	return &profile->stacks.items[profile->stacks.count - 1];
}

/* Waits for a segment's first sample: one without any is alike with everything. */
static struct error *admit_segment(struct profile *profile, const struct header *header)
{
	struct header *own = &profile->header;

	TRY(header_check_alike(own, header));
	if (own->mode == MODE_UNKNOWN)
		own->mode = header->mode;
	if (!own->event)
		own->event = catalog_text(&profile->builder->catalog, header->event);
	if (own->period != header->period)
		own->rate = own->period = 0;
	return NULL;
}

static struct error *add_sample(struct profile *profile, const struct sample *sample)
{
	if (profile->builder->unchecked)
		TRY(admit_segment(profile, TAKE(profile->builder->unchecked)));
	if (!totals_add(&profile->totals, sample))
		return totals_overflow();

	struct stack *stack = find_stack(profile, sample);
	stack->count += sample->count;
	stack->weight += sample->weight;
	return NULL;
}

struct error *profile_add(struct profile *profile, const struct event *event)
{
	struct profile_builder *builder = profile->builder;

	if (event->type == EVENT_SAMPLE)
		return add_sample(profile, &event->sample);
	if (event->type == EVENT_BEGIN) {
		if (profile->stacks.count == 0)
			profile->header = catalog_header(&builder->catalog, event->header);
		builder->unchecked = event->header;
		builder->segment_start = event->header->start;
		thread_index_begin_segment(&builder->threads);
	} else if (event->type == EVENT_END) {
		profile->duration = time_add(profile->duration,
					     time_add(event->end.time, -builder->segment_start));
		profile->partial |= event->end.partial;
	}
	return NULL;
}

struct error *profile_read(struct profile *profile, struct reader *reader)
{
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		TRY(profile_add(profile, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *profile_read_inputs(struct profile *profile, struct inputs *inputs)
{
	AUTO(reader) reader = input_open(inputs, NULL);

	return profile_read(profile, reader);
}

size_t stack_path(const struct stack *stack, const struct location **path)
{
	size_t depth = 0;

	for (const struct call *call = stack->leaf; call; call = call->caller)
		depth++;
	path += depth;
	for (const struct call *call = stack->leaf; call; call = call->caller)
		*--path = call->location;
	return depth;
}

void profile_describe_thread(const struct profile *profile, const struct thread *thread,
			     struct buffer *text)
{
	thread_index_describe(&profile->builder->threads, thread, text);
}

uint64_t profile_recording_number(const struct profile *profile, const struct thread *thread)
{
	return thread_index_recording(&profile->builder->threads, thread);
}
