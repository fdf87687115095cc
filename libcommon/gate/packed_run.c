#include "gate/packed_run.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "profile/own_code.h"
#include "profile/stable_name.h"

/* What a location, or a stack up to one, is made of. Kernel functions and markers do not count. */
struct stack_makeup {
	uint32_t named;
	uint32_t nameless;
	bool ends_nameless;
	bool has_interpreter;
	bool has_script;
};

void packed_run_init(struct packed_run *run)
{
	*run = (struct packed_run){ .profile = profile_create(0, NULL) };
}

void packed_run_deinit(struct packed_run *run)
{
	profile_destroy(run->profile);
	table_deinit(&run->indexes);
	buffer_deinit(&run->stacks);
	free(run->weights.items);
	free(run->path.items);
	free(run->firsts.items);
	free(run->functions.items);
	*run = (struct packed_run){ 0 };
}

static void pack_stack(struct packed_run *run, const struct frame *const *frames, size_t depth,
		       size_t wait_frames)
{
	size_t shared = 0;

	RESERVE(run->path.items, run->path.capacity, depth);
	for (size_t i = 0; i < depth; i++) {
		uint32_t location = (uint32_t)profile_add_location(run->profile, frames[i])->index;

		shared += shared == i && i < run->path.count && run->path.items[i] == location;
		run->path.items[i] = location;
	}
	run->path.count = depth;
	buffer_add_uleb(&run->stacks, depth);
	buffer_add_uleb(&run->stacks, wait_frames);
	buffer_add_uleb(&run->stacks, shared);
	for (size_t i = shared; i < depth; i++)
		buffer_add_uleb(&run->stacks, run->path.items[i]);
	*PUSH(&run->weights) = 0;
}

/* Reads the next stack into `path`. Returns how many locations it shares with the one before. */
static size_t unpack_stack(struct packed_run *run, struct cursor *stacks)
{
	run->path.count = cursor_uleb(stacks);
	run->wait_frames = cursor_uleb(stacks);

	size_t shared = cursor_uleb(stacks);
	for (size_t i = shared; i < run->path.count; i++)
		run->path.items[i] = (uint32_t)cursor_uleb(stacks);
	return shared;
}

/* The hash is trusted, for the reason given in profile.c. */
static void add_sample(struct packed_run *run, const struct sample *sample)
{
	size_t depth = sample->depth;
	size_t wait_frames = 0;

	while (sample->state >= STATE_RUNNABLE && wait_frames + 1 < depth &&
	       sample->frames[depth - 1 - wait_frames]->kind == FRAME_KERNEL)
		wait_frames++;

	size_t index = table_index(&run->indexes, hash_frames(wait_frames, sample->frames, depth));
	if (index == run->weights.count)
		pack_stack(run, sample->frames, depth, wait_frames);
	run->facts.has_states |= sample->state != STATE_UNKNOWN;
	run->weights.items[index] += (double)sample->weight;
	if (run->period)
		run->facts.periods += (double)sample->weight / (double)run->period;
}

static bool is_marker(const struct frame *frame, const char *name)
{
	return frame->name[0] == '[' && !strcmp(frame->name, name);
}

static void note_facts(struct run_facts *facts, const struct sample *sample)
{
	double weight = (double)sample->weight;

	if (sample->depth == 0)
		return;
	const struct frame *leaf = sample->frames[sample->depth - 1];

	if (sample->flags & SAMPLE_LOST)
		facts->lost += weight;
	if (sample->flags & SAMPLE_TRUNCATED)
		facts->truncated += weight;
	if (is_marker(sample->frames[0], MARKER_SCRIPT_MISSED))
		facts->script_missed += weight;
	if (is_marker(leaf, MARKER_UNSAMPLED))
		facts->unsampled += weight;
	if (is_marker(leaf, MARKER_KERNEL))
		facts->kernel_marker += weight;
	if (leaf->kind == FRAME_KERNEL)
		facts->kernel_stacks += weight;
}

static void note_end(struct run_facts *facts, const struct recording_end *end)
{
	bool has_failed = facts->status.kind == EXIT_KIND_SIGNAL || facts->status.number != 0;

	if (end->status.kind != EXIT_KIND_UNKNOWN && !has_failed)
		facts->status = end->status;
	facts->recorder_failed |= !strcmp(end->reason, END_REASON_ERROR);
	facts->cut_off |= end->pid != UNKNOWN_ID && end->status.kind == EXIT_KIND_UNKNOWN;
}

struct error *packed_run_add(struct packed_run *run, const struct event *event)
{
	if (event->type == EVENT_BEGIN)
		run->period = event->header->period;
	if (event->type == EVENT_RECORDING_END)
		note_end(&run->facts, &event->recording_end);
	if (event->type != EVENT_SAMPLE)
		return event->type == EVENT_DONE ? NULL : profile_add(run->profile, event);
	add_sample(run, &event->sample);
	note_facts(&run->facts, &event->sample);
	return profile_count_sample(run->profile, event);
}

/* Appends the location's functions to those of the run, and returns what it is made of. */
static struct stack_makeup add_functions(struct packed_run *run, const struct location *location,
					 const struct function_matcher *matcher,
					 const uint32_t *numbers)
{
	const struct frame *frame = location->frame;
	struct stack_makeup makeup = {
		.has_interpreter = frame->module && module_is_interpreter(frame->module),
		.has_script = frame->kind == FRAME_SCRIPT || frame->kind == FRAME_JIT,
	};

	for (size_t i = location->function_count; i-- > 0;) {
		uint32_t number = numbers[location->functions[i]->index];
		const char *name = function_matcher_plain_name(matcher, number);

		*PUSH(&run->functions) = number;
		if (frame->kind == FRAME_KERNEL || is_marker_name(name))
			continue;
		makeup.ends_nameless = stable_name_is_placeholder(name);
		*(makeup.ends_nameless ? &makeup.nameless : &makeup.named) += 1;
	}
	*PUSH(&run->firsts) = run->functions.count;
	return makeup;
}

static struct stack_makeup join(struct stack_makeup callers, struct stack_makeup callee)
{
	return (struct stack_makeup){
		.named = callers.named + callee.named,
		.nameless = callers.nameless + callee.nameless,
		.ends_nameless = (callee.named + callee.nameless ? callee : callers).ends_nameless,
		.has_interpreter = callers.has_interpreter || callee.has_interpreter,
		.has_script = callers.has_script || callee.has_script,
	};
}

/* A stripped library below named code is no obstacle: its callers can still be blamed. */
static void note_makeup(struct run_facts *facts, struct stack_makeup stack, double weight)
{
	bool lacks_symbols = stack.ends_nameless && stack.nameless + 1 >= stack.named;

	if (stack.named + stack.nameless > 0)
		*(lacks_symbols ? &facts->nameless : &facts->named) += weight;
	if (stack.has_interpreter && !stack.has_script)
		facts->interpreted += weight;
}

void packed_run_finish(struct packed_run *run, struct function_matcher *matcher, enum side side)
{
	profile_flush(run->profile);

	const struct profile *profile = run->profile;
	struct cursor stacks = cursor_over(run->stacks.bytes, run->stacks.size);
	AUTO_FREE uint32_t *numbers = memory_allocate(profile->functions.count, sizeof(*numbers));
	AUTO_FREE struct stack_makeup *makeups =
		memory_allocate(profile->locations.count, sizeof(*makeups));

	table_deinit(&run->indexes);
	for (size_t i = 0; i < profile->functions.count; i++)
		numbers[i] = (uint32_t)function_matcher_add(matcher, profile->functions.items[i],
							    side == BASE);
	*PUSH(&run->firsts) = 0;
	for (size_t i = 0; i < profile->locations.count; i++)
		makeups[i] = add_functions(run, profile->locations.items[i], matcher, numbers);
	for (size_t i = 0; i < run->weights.count; i++) {
		struct stack_makeup stack = { 0 };

		unpack_stack(run, &stacks);
		for (size_t depth = 0; depth < run->path.count; depth++)
			stack = join(stack, makeups[run->path.items[depth]]);
		note_makeup(&run->facts, stack, run->weights.items[i]);
	}
}

/* Replaces the matcher's numbers by those of the set. */
static void renumber(struct packed_run *run, struct function_matcher *matcher, struct run_set *set)
{
	for (size_t i = 0; i < run->functions.count; i++) {
		uint32_t *number = &run->functions.items[i];
		size_t function = run_set_function(set, function_matcher_name(matcher, *number));

		set->plain_names.items[function] = function_matcher_plain_name(matcher, *number);
		*number = (uint32_t)function;
	}
}

/* Stacks that differ only in their addresses end at one node. */
static void add_cost(struct run *run, struct table *indexes, size_t node, double weight)
{
	size_t index = table_index(indexes, node);

	if (index == run->costs.count)
		*PUSH(&run->costs) = (struct run_cost){ node, 0 };
	run->costs.items[index].weight += weight;
	run->weight += weight;
}

void packed_run_place(struct packed_run *run, struct function_matcher *matcher, struct run_set *set,
		      bool trims_waits, struct run *placed)
{
	struct cursor stacks = cursor_over(run->stacks.bytes, run->stacks.size);
	/* The node that the latest stack has reached after each of its locations. */
	AUTO_FREE size_t *nodes = memory_allocate(MAX_STACK_DEPTH + 1, sizeof(*nodes));
	SCOPED(table) indexes = { 0 };
	size_t end = 0;

	renumber(run, matcher, set);
	for (size_t i = 0; i < run->weights.count; i++) {
		size_t shared = unpack_stack(run, &stacks);
		size_t depth = MIN(shared, end);

		for (end = run->path.count - (trims_waits ? run->wait_frames : 0); depth < end;
		     depth++) {
			const size_t *bounds = &run->firsts.items[run->path.items[depth]];
			size_t node = nodes[depth];

			for (size_t j = bounds[0]; j < bounds[1]; j++)
				node = run_set_callee(set, node, run->functions.items[j]);
			nodes[depth + 1] = node;
		}
		if (run->weights.items[i] > 0)
			add_cost(placed, &indexes, nodes[end], run->scale * run->weights.items[i]);
	}
}
