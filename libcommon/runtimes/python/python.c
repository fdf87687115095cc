/*
 * Finds a thread's state and follows its frames.
 *
 * Each call of the evaluator, _PyEval_EvalFrameDefault, runs one frame up to 3.10, and from 3.11 a
 * group of frames, whose outermost is the entry frame. From 3.10 to 3.12 it keeps a CFrame on the
 * machine stack, and from 3.12 the entry frame is a dummy that lies there too.
 */
#include "runtimes/own_work.h"
#include "runtimes/python/objects.h"

enum { MAX_PROLOGUE_SIZE = 256, MAX_THROW_DEPTH = 256 };

enum { MAX_FRAME_SIZE = 16 << 10, MAX_CODE_SIZE = 1 << 20 };

static struct python *python_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct python, runtime);
}

/* throw() links the generators that it passes through, and no evaluator runs those. */
bool python_has_evaluator(struct python *python, uint64_t frame)
{
	struct target_memory *memory = python->runtime.memory;
	uint64_t state = frame + python->layout.offsets.frame_state;

	return python->layout.minor == 9 ? target_u8(memory, state) :
					   (int32_t)target_u32(memory, state) < 0;
}

/*
 * Up to 3.10. Sets each frame's `stack_address` to the number of its evaluator, from the innermost.
 * In 3.10 that is then replaced by the evaluator's CFrame, which is linked before its frame and
 * unlinked after, so the two chains are paired from the root.
 */
static bool add_single_frames(struct python *python, uint64_t thread, struct runtime_stack *stack)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t frame = python_word(python, thread + offsets->thread_frame);
	size_t first = stack->count;
	uint64_t evaluators = first ? stack->items[first - 1].stack_address + 1 : 0;

	for (size_t i = 0; frame; frame = python_word(python, frame + offsets->frame_previous)) {
		size_t next = stack->count;

		if (i++ == MAX_RUNTIME_DEPTH || !python_add_frame(python, frame, stack))
			return false;
		if (next < stack->count)
			stack->items[next].stack_address = evaluators;
		evaluators += python_has_evaluator(python, frame);
	}
	if (!offsets->thread_cframe)
		return true;

	uint64_t cframes[MAX_RUNTIME_DEPTH + 1];
	size_t count = 0;
	for (uint64_t cframe = python_word(python, thread + offsets->thread_cframe);
	     cframe != thread + offsets->thread_root_cframe && count < COUNT_OF(cframes);
	     cframe = python_word(python, cframe + offsets->cframe_previous))
		cframes[count++] = cframe;
	for (size_t i = first; i < stack->count; i++) {
		uint64_t index = count - evaluators + stack->items[i].stack_address;

		stack->items[i].stack_address = index < count ? cframes[index] : 0;
	}
	return true;
}

/*
 * From 3.11. Adds the group that begins with `*frame`, and advances that to the next group.
 * `cframe` is that of the group's evaluator, or 0 if the version has none.
 */
static bool add_group(struct python *python, uint64_t *frame, uint64_t cframe,
		      struct runtime_stack *stack)
{
	const struct python_layout *layout = &python->layout;
	size_t first = stack->count;

	for (size_t steps = 0; *frame && steps < 2 * (size_t)MAX_RUNTIME_DEPTH; steps++) {
		uint64_t current = *frame;
		bool is_entry =
			target_u8(python->runtime.memory, current + layout->offsets.frame_owner) >=
			layout->entry_owner;

		if ((!is_entry || layout->minor == 11) && !python_add_frame(python, current, stack))
			return false;
		*frame = python_word(python, current + layout->offsets.frame_previous);
		if (!is_entry)
			continue;
		for (size_t i = first; i < stack->count; i++)
			stack->items[i].stack_address = cframe ? cframe : current;
		return !python->runtime.memory->failed;
	}
	return false;
}

static bool leads_to_root(struct python *python, uint64_t thread, uint64_t cframe)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t root = thread + offsets->thread_root_cframe;

	for (size_t i = 0; cframe && cframe != root && i < MAX_RUNTIME_DEPTH; i++)
		cframe = python_word(python, cframe + offsets->cframe_previous);
	python->runtime.memory->failed = false;
	return cframe == root;
}

/*
 * The CFrame of the caller of an evaluator that is filling in `cframe`, or 0. A register holds
 * either that CFrame or its frame. The second shows that `previous` is not left over from earlier.
 */
static uint64_t find_calling_cframe(struct python *python, uint64_t thread, uint64_t cframe,
				    const struct registers *registers)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t stored = python_word(python, cframe + offsets->cframe_previous);
	uint64_t stored_frame = python_word(python, stored + offsets->cframe_frame);
	uint64_t nearest = 0;

	for (unsigned i = 0; i < REGISTER_COUNT; i++) {
		uint64_t value = runtime_register(registers, i);
		uint64_t candidate = value && value == stored_frame ? stored : value;

		if (candidate > cframe && (!nearest || candidate < nearest) &&
		    leads_to_root(python, thread, candidate))
			nearest = candidate;
	}
	return nearest;
}

/*
 * The innermost frame that can be believed. One that has been popped stays current for a few
 * instructions. A new one may become current before its caller is stored in it; that caller is then
 * in a register, and lies just below it on the data stack.
 */
static uint64_t find_current_frame(struct python *python, uint64_t thread, uint64_t cframe,
				   const struct registers *registers)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t frame = python_word(python, cframe + offsets->cframe_frame);
	uint64_t stored = python_word(python, frame + offsets->frame_previous);
	uint64_t nearest = stored;

	if (frame == python_word(python, thread + offsets->thread_datastack_top))
		return stored;
	if (frame && python_instruction_offset(python, frame) < 0) {
		for (unsigned i = 0; i < REGISTER_COUNT; i++) {
			uint64_t value = runtime_register(registers, i);

			if (value < frame && frame - value < MIN(frame - nearest, MAX_FRAME_SIZE) &&
			    (uint64_t)python_instruction_offset(python, value) - 1 < MAX_CODE_SIZE)
				nearest = value;
		}
	}
	python->runtime.memory->failed = false;
	return nearest == stored ? frame : nearest;
}

/*
 * Adds the frames of `cframe`, and returns whether they lead to the frame of the CFrame before it.
 * throw() links the generators that it passes through, and in 3.11 they look like entry frames.
 */
static bool add_cframe(struct python *python, uint64_t cframe, uint64_t frame, size_t max_groups,
		       struct runtime_stack *stack)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t previous = python_word(python, cframe + offsets->cframe_previous);
	uint64_t caller = python_word(python, previous + offsets->cframe_frame);

	/* A greenlet begins with a CFrame that has no frame. */
	if (!frame)
		return !caller;
	while (max_groups-- && add_group(python, &frame, cframe, stack))
		if (frame == caller)
			return true;
	return false;
}

static bool add_cframe_chain(struct python *python, uint64_t thread, uint64_t cframe,
			     uint64_t frame, bool is_in_doubt, struct runtime_stack *stack)
{
	const struct python_offsets *offsets = &python->layout.offsets;

	for (size_t i = 0; cframe != thread + offsets->thread_root_cframe; i++) {
		if (i == MAX_RUNTIME_DEPTH ||
		    !add_cframe(python, cframe, frame, is_in_doubt && !i ? 1 : MAX_THROW_DEPTH,
				stack))
			return false;
		cframe = python_word(python, cframe + offsets->cframe_previous);
		frame = python_word(python, cframe + offsets->cframe_frame);
	}
	return true;
}

/*
 * 3.11 and 3.12. An evaluator's prologue links its CFrame before it fills it in, so that for a few
 * instructions it holds what an earlier call has left there. None of that is shown.
 */
static bool add_cframe_groups(struct python *python, uint64_t thread,
			      const struct registers *registers, struct runtime_stack *stack)
{
	uint64_t cframe = python_word(python, thread + python->layout.offsets.thread_cframe);
	bool is_in_prologue = registers_pc(registers) - python->evaluator.start < MAX_PROLOGUE_SIZE;
	uint64_t frame = find_current_frame(python, thread, cframe, registers);
	size_t first = stack->count;

	if (add_cframe_chain(python, thread, cframe, frame, is_in_prologue, stack))
		return true;
	if (!is_in_prologue)
		return false;
	stack->count = first;
	stack->is_truncated = python->runtime.memory->failed = false;
	cframe = find_calling_cframe(python, thread, cframe, registers);
	frame = python_word(python, cframe + python->layout.offsets.cframe_frame);
	return cframe && add_cframe_chain(python, thread, cframe, frame, false, stack);
}

static bool add_groups(struct python *python, uint64_t thread, struct runtime_stack *stack)
{
	uint64_t frame = python_word(python, thread + python->layout.offsets.thread_frame);

	for (size_t i = 0; frame; i++)
		if (i == MAX_RUNTIME_DEPTH || !add_group(python, &frame, 0, stack))
			return false;
	return true;
}

static void add_thread_frames(struct python *python, uint64_t thread,
			      const struct registers *registers, struct runtime_stack *stack)
{
	unsigned minor = python->layout.minor;
	bool is_whole = minor <= 10 ? add_single_frames(python, thread, stack) :
			minor <= 12 ? add_cframe_groups(python, thread, registers, stack) :
				      add_groups(python, thread, stack);

	stack->is_truncated |= !is_whole || python->runtime.memory->failed;
}

static uint64_t next_state(const struct state_list *list, uint64_t thread)
{
	struct python *python = python_of(list->runtime);
	const struct python_offsets *offsets = &python->layout.offsets;

	return thread ? python_word(python, thread + offsets->thread_next) :
			python_word(python, list->owner + offsets->interpreter_threads);
}

/* The first releases of 3.11 leave the parent's native id in the child of a fork. */
static void read_tids(struct runtime *runtime, uint64_t thread, int32_t tids[TID_CANDIDATES])
{
	struct python *python = python_of(runtime);
	const struct python_offsets *offsets = &python->layout.offsets;

	if (python->layout.minor <= 11)
		pthread_read_tids(runtime, python_word(python, thread + offsets->thread_id), tids);
	if (offsets->thread_native_id)
		tids[1] = (int32_t)python_word(python, thread + offsets->thread_native_id);
}

/* A state that was made for a new thread has the ids of its maker at first, but no frame. */
static bool has_frames(struct python *python, uint64_t thread)
{
	const struct python_offsets *offsets = &python->layout.offsets;

	if (offsets->thread_frame)
		return python_word(python, thread + offsets->thread_frame);
	return python_word(python, thread + offsets->thread_cframe) !=
	       thread + offsets->thread_root_cframe;
}

static bool is_used_by(struct runtime *runtime, uint64_t thread, int32_t tid)
{
	int32_t tids[TID_CANDIDATES] = { 0 };

	read_tids(runtime, thread, tids);
	return (tids[0] == tid || tids[1] == tid) && has_frames(python_of(runtime), thread);
}

size_t python_list_interpreters(struct python *python, uint64_t interpreters[MAX_INTERPRETERS])
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t next = python_word(python, python->state + offsets->runtime_interpreters);
	size_t count = 0;

	for (; next && count < MAX_INTERPRETERS;
	     next = python_word(python, next + offsets->interpreter_next))
		interpreters[count++] = next;
	return count;
}

/* A thread has a state in each interpreter that it has entered. */
static void capture(struct runtime *runtime, const struct runtime_thread *thread,
		    struct runtime_stack *stack)
{
	struct python *python = python_of(runtime);
	uint64_t interpreters[MAX_INTERPRETERS];
	size_t count = python_list_interpreters(python, interpreters);
	size_t budget = MAX_THREAD_STATES;

	python_begin_stack(python);
	for (size_t i = 0; i < count && !stack->is_truncated; i++) {
		struct state_list list = { runtime, interpreters[i], next_state, read_tids,
					   is_used_by };
		uint64_t state = thread_states_find(&list, thread->tid, &budget);

		if (state)
			add_thread_frames(python, state, thread->registers, stack);
	}
}

/* The compiler moves the evaluator's rare paths out of its symbol, so they are known by caller. */
static bool is_evaluator(struct python *python, const struct walk *walk, size_t index)
{
	const struct walked_frame *frame = &walk->frames[index];
	uint64_t caller = index + 1 < walk->depth ? frame[1].place.address : 0;

	if (!address_range_holds(python->evaluator, frame->pc))
		return address_range_holds(python->runtime.image, frame->pc) &&
		       table_get_number(&python->evaluator_callers, caller);
	if (caller && address_range_holds(python->runtime.image, frame[1].pc))
		table_put_number(&python->evaluator_callers, caller, 1);
	return true;
}

/* 3.9 keeps nothing on the machine stack, so its frames are paired with evaluators by counting. */
static void place(struct runtime *runtime, const struct walk *walk, struct runtime_stack *stack)
{
	struct python *python = python_of(runtime);
	size_t evaluators = 0;
	size_t placed = 0;

	if (python->layout.minor > 9 || !stack->count)
		return;
	for (size_t i = 0; i < walk->depth; i++)
		evaluators += is_evaluator(python, walk, i);
	/* The innermost one may not have linked its frame yet. */
	bool skips = evaluators == stack->items[stack->count - 1].stack_address + 2 &&
		     !stack->is_truncated;
	for (size_t i = 0, number = 0; i < walk->depth; i++) {
		if (!is_evaluator(python, walk, i))
			continue;
		while (!skips && placed < stack->count &&
		       stack->items[placed].stack_address <= number)
			stack->items[placed++].stack_address = walk->frames[i].sp;
		number += !skips;
		skips = false;
	}
	while (placed < stack->count)
		stack->items[placed++].stack_address = 0;
}

/* threading._active maps a pthread_t to its Thread. Such an integer is its own hash. */
static void name_threads_of(struct python *python, uint64_t interpreter, const struct table *names)
{
	uint64_t active = python_module_variable(python, interpreter, "threading", "_active");
	struct python_items items = python_dict_items(python, active);

	for (struct python_item item; active && python_next_item(&items, &item);) {
		int32_t tids[TID_CANDIDATES] = { 0 };

		pthread_read_tids(&python->runtime, item.hash, tids);
		for (size_t i = 0; i < TID_CANDIDATES; i++) {
			struct buffer *name = table_get(names, (uint32_t)tids[i]);

			if (name && !name->size)
				python_append_string(python,
						     python_attribute(python, item.value, "_name"),
						     name);
		}
	}
}

static void name_threads(struct runtime *runtime, const struct table *names)
{
	uint64_t interpreters[MAX_INTERPRETERS];
	size_t count = python_list_interpreters(python_of(runtime), interpreters);

	for (size_t i = 0; i < count; i++)
		name_threads_of(python_of(runtime), interpreters[i], names);
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	struct python *python = python_of(runtime);

	python->state = runtime_image_symbol(image, "_PyRuntime").start;
	python->evaluator = runtime_image_symbol(image, "_PyEval_EvalFrameDefault");
	runtime->gc_probe = own_work_find_probe(image, "gc__start");
	return python_layout_find(image, &python->layout);
}

static void deinit(struct runtime *runtime)
{
	table_deinit(&python_of(runtime)->evaluator_callers);
}

static const struct work_pattern own_work[] = {
	{ &gc_marker, "gc_collect_main" },
	{ &gc_marker, "collect" },
	{ &gc_marker, "_PyGC_Collect" },
	{ 0 },
};

const struct runtime_kind python_kind = {
	.name = "python",
	.library = "libpython",
	.symbol = "Py_GetVersion",
	.generates_code = true,
	.has_gil = true,
	.work = own_work,
	.size = sizeof(struct python),
	.init = init,
	.deinit = deinit,
	.capture = capture,
	.place = place,
	.name_threads = name_threads,
};
