#include "runtimes/join.h"

#include <stdlib.h>

#include "runtimes/own_work.h"

static const struct runtime_frame gil_marker = { "[gil]", .is_marker = true };

void runtime_join_deinit(struct runtime_join *join)
{
	free(join->items);
	free(join->marks.items);
	runtime_stack_deinit(&join->stack);
}

/* A walk may go back, or start again. What was added for the frames that it dropped goes too. */
static void keep_steps(struct runtime_join *join, size_t depth)
{
	if (join->marks.count <= depth)
		return;
	join->stack.count = join->marks.items[depth];
	join->marks.count = depth;
}

static enum hook_step step(struct walk_hook *hook, const struct walk *walk,
			   const struct registers *registers, struct stack_memory *stack,
			   struct registers *caller)
{
	struct runtime_join *join = CONTAINER_OF(hook, struct runtime_join, hook);
	const struct walked_frame *frame = &walk->frames[walk->depth - 1];
	struct runtime_position position = { &join->thread, registers, frame->in_call, stack,
					     frame };

	keep_steps(join, walk->depth - 1);
	while (join->marks.count < walk->depth)
		*PUSH(&join->marks) = join->stack.count;
	return join->runtime->kind->step(join->runtime, &position, caller, &join->stack);
}

struct walk_hook *runtime_join_begin(struct runtime_join *join, struct runtime *runtime,
				     const struct runtime_thread *thread,
				     const struct runtime_stack *captured)
{
	join->hook.step = step;
	join->runtime = runtime;
	join->thread = *thread;
	join->marks.count = join->stack.count = 0;
	join->stack.is_truncated = captured->is_truncated;
	join->stack.shortfall = NULL;
	for (size_t i = 0; i < captured->count; i++)
		runtime_stack_add(&join->stack, &captured->items[i]);
	return runtime->kind->step ? &join->hook : NULL;
}

/* Where the walked frame ends. The last one's end is not known, so it is given one byte. */
static uint64_t frame_end(const struct walk *walk, size_t index)
{
	return index + 1 < walk->depth ? walk->frames[index + 1].sp : walk->frames[index].sp + 1;
}

/* Adds the frames from `next` on that lie below `end`, and returns the index after them. */
static size_t add_script_frames(struct runtime_join *join, size_t next, uint64_t end)
{
	for (; next < join->stack.count; next++) {
		const struct runtime_frame *frame = &join->stack.items[next];

		if (end != UINT64_MAX && (!frame->stack_address || frame->stack_address >= end))
			break;
		*PUSH(join) = (struct joined_frame){ .script = frame };
	}
	return next;
}

static bool waits_for_condition(const struct runtime_join *join, const struct walked_frame *callee)
{
	if (!join->name_function || address_range_holds(join->runtime->image, callee->pc))
		return false;

	AUTO_FREE char *name = join->name_function(callee);

	return name && strstr(name, "pthread_cond_") && strstr(name, "wait");
}

/* A frame of the runtime that is left out may leave a marker, such as [gc], in its place. */
static void mark_own_work(struct runtime_join *join, const struct walk *walk, size_t index)
{
	struct runtime *runtime = join->runtime;
	const struct walked_frame *frame = &walk->frames[index];
	const struct runtime_frame *marker = own_work_find(runtime, frame, join->name_function);
	const struct runtime_frame *last = join->count ? join->items[join->count - 1].script : NULL;

	if (!marker && runtime->kind->has_gil && index &&
	    address_range_holds(runtime->image, frame->pc) && waits_for_condition(join, frame - 1))
		marker = &gil_marker;
	if (!marker)
		return;
	/* A thread that waits for the collector may meanwhile wait at a safepoint. */
	join->count -= last == marker || last == &safepoint_marker;
	*PUSH(join) = (struct joined_frame){ .script = marker };
}

/* For a thread of the runtime itself: all its frames, and a marker where its work begins. */
static void add_own_thread(struct runtime_join *join, const struct walk *walk)
{
	const struct runtime_frame *marker = NULL;
	size_t outermost = walk->depth;

	while (outermost && !marker)
		marker = own_work_find(join->runtime, &walk->frames[--outermost],
				       join->name_function);
	for (size_t i = 0; i < walk->depth; i++) {
		*PUSH(join) = (struct joined_frame){ .native = &walk->frames[i] };
		if (marker && i == outermost)
			*PUSH(join) = (struct joined_frame){ .script = marker };
	}
}

/*
 * Whether a frame is of code that the runtime has made: one of the program's functions, or a
 * trampoline that has called the evaluator. The script's frames from `next` on lie beyond it.
 */
static bool is_generated(const struct runtime_join *join, const struct walked_frame *frame,
			 size_t next, bool callee_runs_script)
{
	return join->runtime->kind->generates_code && !frame->place.owner &&
	       next < join->stack.count &&
	       (callee_runs_script ||
		join->stack.items[next].stack_address - frame->sp < MAX_DISTANCE_TO_EVALUATOR);
}

void runtime_join_prepare(struct runtime_join *join, const struct walk *walk)
{
	for (size_t i = 0;
	     i < walk->depth && join->runtime->kind->work && !join->runtime->work.count; i++)
		own_work_find(join->runtime, &walk->frames[i], join->name_function);
}

void runtime_join_finish(struct runtime_join *join, const struct walk *walk, bool keeps_native)
{
	struct runtime *runtime = join->runtime;
	const struct runtime_stack *stack = &join->stack;
	bool is_rooted = walk->end == WALK_AT_ROOT;
	bool runs_script = false;
	size_t next = 0;

	keep_steps(join, walk->depth);
	if (runtime->kind->place)
		runtime->kind->place(runtime, walk, &join->stack);
	join->count = 0;
	if (!keeps_native && !stack->count) {
		add_own_thread(join, walk);
		join->is_truncated = stack->is_truncated || !is_rooted;
		return;
	}
	for (size_t i = 0; i < walk->depth; i++) {
		const struct walked_frame *frame = &walk->frames[i];
		size_t before = next;

		if (!keeps_native && is_generated(join, frame, next, runs_script)) {
			/* A walk that ends there has missed none of the script's frames. */
			is_rooted |= i + 1 == walk->depth;
			runs_script = false;
			continue;
		}
		next = add_script_frames(join, next, frame_end(walk, i));
		runs_script = next > before;
		/* What lies beyond the last frame that could be read may have been anything. */
		if (next == stack->count && runs_script && (!keeps_native || stack->is_truncated)) {
			join->is_truncated =
				stack->is_truncated || (!is_rooted && !runtime->kind->capture);
			return;
		}
		/* Compiled code is the program's function itself, and has no other name. */
		if (runs_script ?
			    keeps_native && frame->place.table :
			    keeps_native || !runtime_owns(runtime, frame->pc - frame->in_call))
			*PUSH(join) = (struct joined_frame){ .native = frame };
		else if (!keeps_native)
			mark_own_work(join, walk, i);
	}
	add_script_frames(join, next, UINT64_MAX);
	join->is_truncated = stack->is_truncated || !is_rooted;
}
