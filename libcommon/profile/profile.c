/*
 * A stack is known by the chained hash of its frames' fingerprints, and the tree is touched only
 * for one that is new. Even so, most of the time would go in waiting for memory. Two things avoid
 * that:
 *
 * - Within a segment a frame stays where it is, so a stack that comes again is recognized by the
 *   addresses of its frames, without a look at any.
 * - That lookup, and the addition after it, are each prefetched and done one sample later.
 *
 * These two hashes are trusted, since both stem from the run's secret key and no input can aim at
 * them. Among a million distinct stacks, two collide in about one run in 40 million.
 */
#include "profile/profile.h"

#include <stdlib.h>

#include "base/cli.h"
#include "base/hash.h"
#include "formats/input.h"
#include "profile/processes.h"
#include "profile/waits.h"
#include "stream/memory_events.h"

/* A sample whose stack has not been looked up yet. */
struct arrival {
	/* Its texts and labels are still the reader's. It has no thread if no sample waits. */
	struct stack stack;
	uint64_t detail_hash; /* of all but the frames */
	uint64_t key;	      /* in `seen` */
	size_t depth;
	const struct frame *frames[MAX_STACK_DEPTH];
};

/* What has not been added to its stack yet. */
struct addition {
	uint64_t number; /* the index, plus one; 0 if none waits */
	uint64_t count;
	uint64_t weight;
	struct wait_tally waits;
};

struct profile_builder {
	struct catalog catalog;
	struct process_index processes;
	struct wait_tracker waits;
	struct snapshot_check snapshots;
	struct table locations; /* by the frame's fingerprint */
	struct table branches;	/* calls, by the frames that lead to them */
	struct table stacks;	/* the index, plus one */
	struct table seen;	/* the same, by addresses that hold for this segment */
	unsigned detail;
	const char *label_key; /* or NULL */
	bool has_sample;
	bool has_process;		/* a process record has come */
	uint64_t recording_id;		/* of the last that did */
	const struct header *unchecked; /* the segment's header, until its first sample */
	int64_t segment_start;
	int64_t wall_origin; /* time 0 of the segment's recording, since the epoch */
	struct addition addition;
	struct arrival arrival;
};

struct profile *profile_create(unsigned detail, const char *label_key)
{
	struct profile *profile = memory_allocate(1, sizeof(*profile));

	profile->builder = memory_allocate(1, sizeof(*profile->builder));
	profile->builder->detail = detail;
	profile->builder->label_key = label_key;
	profile->header.unit = UNIT_SAMPLES;
	profile->only_pid = UNKNOWN_ID;
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	struct profile_builder *builder = profile->builder;
	catalog_deinit(&builder->catalog);
	thread_index_deinit(&profile->threads);
	process_index_deinit(&builder->processes);
	wait_tracker_deinit(&builder->waits);
	snapshot_check_deinit(&builder->snapshots);
	arena_deinit(&profile->function_arena);
	table_deinit(&builder->locations);
	table_deinit(&builder->branches);
	table_deinit(&builder->stacks);
	table_deinit(&builder->seen);
	free(builder);
	free(profile->only_command);
	free(profile->stacks.items);
	free(profile->calls.items);
	free(profile->locations.items);
	free(profile->functions.items);
	free(profile);
}

const char *profile_text(struct profile *profile, const char *text)
{
	return catalog_text(&profile->builder->catalog, text);
}

const struct location *profile_add_location(struct profile *profile, const struct frame *frame)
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
	*PUSH(&profile->locations) = location;
	table_put(&builder->locations, frame->fingerprint, location);
	return location;
}

static bool is_same_call(const void *stored, const void *wanted)
{
	const struct call *first = stored, *second = wanted;

	return first->caller == second->caller && first->location == second->location;
}

/*
 * The calls of a new stack are made one after another, so most follow their caller in the list.
 * Only the others, at most one for each stack, need a place in the table. `key` is the hash of the
 * frames from the root to this one.
 */
static const struct call *find_call(struct profile *profile, const struct call *caller,
				    const struct location *location, uint64_t key)
{
	struct profile_builder *builder = profile->builder;
	size_t next = caller ? caller->index + 1 : 0;
	const struct call wanted = { profile->calls.count, caller, location };

	if (next < profile->calls.count) {
		const struct call *known = profile->calls.items[next];

		if (!is_same_call(known, &wanted))
			known = table_find(&builder->branches, &key, is_same_call, &wanted);
		if (known)
			return known;
	}
	struct call *call = arena_copy(&builder->catalog.arena, &wanted, sizeof(wanted));
	*PUSH(&profile->calls) = call;
	if (call->index != next)
		table_put(&builder->branches, key, call);
	return call;
}

static const struct label_set *keep_label(struct profile_builder *builder,
					  const struct label_set *labels)
{
	struct label label = { builder->label_key, label_set_find(labels, builder->label_key) };

	return label.value ? catalog_labels(&builder->catalog, &label, 1) : NULL;
}

/* The sample's stack but for its frames, with only the detail that the profile keeps. */
static struct stack draft_stack(struct profile *profile, const struct sample *sample)
{
	struct profile_builder *builder = profile->builder;
	struct stack stack = {
		.thread = table_get(&profile->threads.reduced, sample->thread->fingerprint),
		.flags = sample->flags,
		.count = sample->count,
		.weight = sample->weight,
	};

	if (!stack.thread)
		stack.thread = thread_index_add(&profile->threads, &builder->catalog,
						sample->thread, builder->detail);
	if (builder->detail & PROFILE_PROCESS)
		stack.process =
			process_index_find(&builder->processes, &builder->catalog, sample->thread,
					   time_add(builder->wall_origin, sample->time));
	if (builder->detail & PROFILE_LABELS)
		stack.labels = sample->labels;
	else if (builder->label_key)
		stack.labels = keep_label(builder, sample->labels);
	if (builder->detail & PROFILE_STATE) {
		stack.state = sample->state;
		stack.syscall = sample->syscall;
	}
	return stack;
}

static uint64_t hash_detail(const struct stack *stack)
{
	uint64_t hash =
		hash_number(stack->thread->fingerprint, (uint64_t)stack->flags << 8 | stack->state);

	if (stack->process)
		hash = hash_number(hash, (uintptr_t)stack->process);
	if (stack->labels)
		hash = hash_chain(hash, stack->labels->fingerprint);
	return stack->syscall ? hash_keyed(hash, stack->syscall, strlen(stack->syscall)) : hash;
}

static void receive_sample(struct profile *profile, const struct sample *sample,
			   const struct wait *wait)
{
	struct profile_builder *builder = profile->builder;
	struct arrival *arrival = &builder->arrival;

	arrival->stack = draft_stack(profile, sample);
	if (wait)
		arrival->stack.waits = (struct wait_tally){ wait->pieces == 1, wait->length };
	arrival->detail_hash = hash_detail(&arrival->stack);
	arrival->key = hash_keyed(arrival->detail_hash, sample->frames,
				  sample->depth * sizeof(*sample->frames));
	table_prefetch(&builder->seen, arrival->key);
	arrival->depth = sample->depth;
	if (sample->depth > 0)
		memcpy(arrival->frames, sample->frames, sample->depth * sizeof(*sample->frames));
}

/* Returns the last call of the arrival's frames. */
static const struct call *find_leaf(struct profile *profile, const struct arrival *arrival)
{
	const struct call *call = NULL;
	uint64_t key = 0;

	for (size_t i = 0; i < arrival->depth; i++) {
		key = hash_chain(key, arrival->frames[i]->fingerprint);
		call = find_call(profile, call, profile_add_location(profile, arrival->frames[i]),
				 key);
	}
	return call;
}

/* Returns its index, plus one. A stack that is new has no samples yet. */
static uint64_t find_stack(struct profile *profile, const struct arrival *arrival)
{
	struct profile_builder *builder = profile->builder;
	struct stack stack = arrival->stack;
	uint64_t key = 0;

	for (size_t i = 0; i < arrival->depth; i++) {
		key = hash_chain(key, arrival->frames[i]->fingerprint);
		table_prefetch(&builder->locations, arrival->frames[i]->fingerprint);
		table_prefetch(&builder->branches, key);
	}
	key = hash_chain(key, arrival->detail_hash);

	uint64_t number = table_get_number(&builder->stacks, key);
	if (number)
		return number;
	stack.count = stack.weight = 0;
	stack.waits = (struct wait_tally){ 0 };
	stack.leaf = find_leaf(profile, arrival);
	stack.syscall = catalog_text(&builder->catalog, stack.syscall);
	if (stack.labels)
		stack.labels = catalog_labels(&builder->catalog, stack.labels->labels,
					      stack.labels->count);
	*PUSH(&profile->stacks) = stack;
	table_put_number(&builder->stacks, key, profile->stacks.count);
	return profile->stacks.count;
}

/* Does the addition that waits, and turns the arrival into the next. */
static void advance(struct profile *profile)
{
	struct profile_builder *builder = profile->builder;
	struct arrival *arrival = &builder->arrival;
	uint64_t number = builder->addition.number;

	if (number) {
		struct stack *stack = &profile->stacks.items[number - 1];

		stack->count += builder->addition.count;
		stack->weight += builder->addition.weight;
		wait_tally_add(&stack->waits, builder->addition.waits);
		builder->addition.number = 0;
	}
	if (!arrival->stack.thread)
		return;
	number = table_get_number(&builder->seen, arrival->key);
	if (!number) {
		number = find_stack(profile, arrival);
		table_put_number(&builder->seen, arrival->key, number);
	}
	__builtin_prefetch(&profile->stacks.items[number - 1].count);
	builder->addition = (struct addition){ number, arrival->stack.count, arrival->stack.weight,
					       arrival->stack.waits };
	arrival->stack.thread = NULL;
}

static void finish_pending(struct profile *profile)
{
	while (profile->builder->arrival.stack.thread || profile->builder->addition.number)
		advance(profile);
}

void profile_flush(struct profile *profile)
{
	finish_pending(profile);
	profile_identify_functions(profile);
}

/* Called at a segment's first sample, so that an empty segment in another unit is no error. */
static struct error *admit_segment(struct profile *profile, const struct header *header)
{
	struct header *own = &profile->header;

	TRY(header_check_alike(own, header));
	profile->builder->has_sample = true;
	profile->has_folded_input |= header->backend && !strcmp(header->backend, BACKEND_FOLDED);
	if (own->mode == MODE_UNKNOWN)
		own->mode = header->mode;
	if (!own->event)
		own->event = catalog_text(&profile->builder->catalog, header->event);
	if (own->period != header->period)
		own->rate = own->period = 0;
	if (own->host != profile_text(profile, header->host))
		own->host = NULL;
	if (own->backend != profile_text(profile, header->backend))
		own->backend = NULL;
	if (own->command != profile_text(profile, header->command)) {
		own->command = NULL;
		free(TAKE(profile->only_command));
	}
	return NULL;
}

struct error *profile_count_sample(struct profile *profile, const struct event *event)
{
	TRY(snapshot_check_add(&profile->builder->snapshots, event));
	if (profile->builder->unchecked)
		TRY(admit_segment(profile, TAKE(profile->builder->unchecked)));
	return totals_add(&profile->totals, &event->sample) ? NULL : totals_overflow();
}

static void add_process(struct profile *profile, const struct process_info *process)
{
	struct profile_builder *builder = profile->builder;
	const char *command = process->command ?: process->program;
	bool is_only = !builder->has_process || (process->pid == profile->only_pid &&
						 process->recording_id == builder->recording_id);

	builder->has_process = true;
	builder->recording_id = process->recording_id;
	profile->only_pid = is_only ? process->pid : UNKNOWN_ID;
	free(profile->only_command);
	profile->only_command = is_only && command ? text_copy(command) : NULL;
	if (builder->detail & PROFILE_PROCESS)
		process_index_add(&builder->processes, &builder->catalog, process);
}

struct error *profile_add(struct profile *profile, const struct event *event)
{
	struct profile_builder *builder = profile->builder;
	bool had_gone_back = builder->waits.has_gone_back;
	const struct wait *wait =
		builder->detail & PROFILE_WAITS ? wait_tracker_add(&builder->waits, event) : NULL;

	if (builder->waits.has_gone_back && !had_gone_back)
		cli_notice(
			"a recording goes back in time, so a wait that spans its files counts as "
			"several; give them as arguments, or oldest first");
	if (event->type == EVENT_SAMPLE) {
		TRY(profile_count_sample(profile, event));
		advance(profile);
		receive_sample(profile, &event->sample, wait);
		return NULL;
	}
	TRY(snapshot_check_add(&builder->snapshots, event));
	if (event->type == EVENT_BEGIN) {
		if (!builder->has_sample)
			profile->header = catalog_header(&builder->catalog, event->header);
		builder->unchecked = event->header;
		builder->segment_start = event->header->start;
		builder->wall_origin = time_add(event->header->wall_origin, -event->header->start);
	} else if (event->type == EVENT_PROCESS) {
		add_process(profile, &event->process);
	} else if (event->type == EVENT_END) {
		finish_pending(profile);
		table_deinit(&builder->seen);
		table_deinit(&profile->threads.reduced);
		profile->duration = time_add(profile->duration,
					     time_add(event->end.time, -builder->segment_start));
		profile->partial |= event->end.partial;
	} else if (event->type == EVENT_DONE) {
		profile_flush(profile);
	}
	return NULL;
}

size_t profile_latest_stack(struct profile *profile)
{
	if (profile->builder->arrival.stack.thread)
		advance(profile);
	return profile->builder->addition.number - 1;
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

void stack_describe_label(const struct stack *stack, const char *key, struct buffer *text)
{
	const char *value = label_set_find(stack->labels, key);

	if (value)
		buffer_printf(text, "%s=%s", key, value);
	else
		buffer_printf(text, "[no %s]", key);
}

void stack_describe_wait(const struct stack *stack, struct buffer *text)
{
	buffer_add_text(text, thread_state_name(stack->state));
	if (stack->state == STATE_BLOCKED && stack->syscall)
		buffer_printf(text, " in %s", stack->syscall);
}

void label_set_describe(const struct label_set *labels, struct buffer *text)
{
	for (size_t i = 0; i < labels->count; i++)
		buffer_printf(text, "%s%s=%s", i ? ", " : "", labels->labels[i].key,
			      labels->labels[i].value);
}
