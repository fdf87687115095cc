/*
 * JavaScript frames lie on the machine stack, each with a frame pointer, a context and a function.
 * The collector moves functions, so they are named while the thread is stopped, which is before its
 * stack is unwound. So all that looks like such a frame is named, and the walk then tells which of
 * them are real and which are left over from earlier calls.
 */
#include "runtimes/own_work.h"
#include "runtimes/v8/frame.h"

/* What is known of the places of code is forgotten this often, since memory finds new uses. */
enum { CAPTURES_PER_CACHE_RESET = 8192, MAX_KNOWN_CALLS = 1 << 15 };

/* All that tells what a frame runs lies this near below its frame pointer. */
enum { MAX_FRAME_HEAD_SIZE = 48 };

static struct v8 *v8_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct v8, runtime);
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	return v8_layout_read(image, &v8_of(runtime)->layout);
}

static void deinit(struct runtime *runtime)
{
	struct v8 *v8 = v8_of(runtime);

	dictionary_deinit(&v8->functions);
	dictionary_deinit(&v8->calls);
	v8_forget_scripts(v8);
	table_deinit(&v8->wasm_code);
	table_deinit(&v8->streams);
	table_deinit(&v8->codeless);
	table_deinit(&v8->return_addresses);
	table_deinit(&v8->generated);
}

/* Where a function that has made no frame would return to. */
static uint64_t frameless_return_address(const struct runtime_thread *thread)
{
	const struct registers *registers = thread->registers;
	uint64_t top = runtime_stack_word(thread->stack, registers_sp(registers));

	if (registers_have(registers, REGISTER_LINK))
		return registers->values[REGISTER_LINK];
	/* It may have begun to, by saving the frame pointer. */
	return top == registers_fp(registers) ?
		       runtime_stack_word(thread->stack, registers_sp(registers) + 8) :
		       top;
}

/* The address within the call that returns there, or 0. */
static uint64_t call_before(const struct v8 *v8, uint64_t return_address)
{
	return_address &= v8->runtime.arch->code_address_mask;
	return return_address ? return_address - 1 : 0;
}

static struct v8_frame frame_of(const struct v8 *v8, const struct runtime_thread *thread,
				uint64_t fp)
{
	if (fp != registers_fp(thread->registers))
		return (struct v8_frame){
			thread->stack, fp,
			.pc = call_before(v8, table_get_number(&v8->return_addresses, fp))
		};
	return (struct v8_frame){ thread->stack, fp, registers_pc(thread->registers),
				  thread->registers,
				  .other_pc = call_before(v8, frameless_return_address(thread)) };
}

/* For a thread that comes with no stack. No walk will check these, so they are all or none. */
static void follow_exit_frame(struct v8 *v8, int32_t tid, struct runtime_stack *stack)
{
	struct address_range frames = v8_find_exited_frames(v8, tid);
	uint8_t bytes[MAX_FRAME_HEAD_SIZE];
	uint64_t fp = frames.start;

	for (size_t i = 0; fp && fp < frames.end && i < MAX_RUNTIME_DEPTH; i++) {
		uint64_t caller = target_u64(v8->runtime.memory, fp);
		uint64_t pc = call_before(v8, target_u64(v8->runtime.memory, fp + 8));
		struct stack_copy head = { caller - sizeof(bytes), bytes, sizeof(bytes) };

		if (caller <= fp ||
		    !target_read(v8->runtime.memory, head.address, bytes, head.size))
			break;
		fp = caller;
		v8_add_frames(v8, (struct v8_frame){ &head, fp, .pc = pc }, stack);
	}
	if (fp != frames.end)
		stack->count = 0;
}

static void trim_caches(struct v8 *v8)
{
	bool is_due = ++v8->capture_count % CAPTURES_PER_CACHE_RESET == 0;

	if (is_due) {
		table_deinit(&v8->streams);
		table_deinit(&v8->codeless);
		table_deinit(&v8->wasm_code);
		table_deinit(&v8->runtime.threads);
	}
	if (is_due && v8_scripts_are_full(v8)) {
		v8_forget_scripts(v8);
		dictionary_deinit(&v8->runtime.cache);
	}
	frame_cache_trim(&v8->runtime);

	/* These two point into that cache. */
	bool is_empty = !v8->runtime.cache.arena.size;

	if (is_empty)
		dictionary_deinit(&v8->functions);
	if (is_empty || is_due || v8->calls.entries.count > MAX_KNOWN_CALLS)
		dictionary_deinit(&v8->calls);
}

static void capture_v8(struct runtime *runtime, const struct runtime_thread *thread,
		       struct runtime_stack *stack)
{
	struct v8 *v8 = v8_of(runtime);
	const struct stack_copy *copy = thread->stack;
	uint64_t sp = MAX(registers_sp(thread->registers), copy->address) & ~UINT64_C(7);
	uint64_t end = copy->address + copy->size;

	trim_caches(v8);
	if (!copy->size) {
		follow_exit_frame(v8, thread->tid, stack);
		return;
	}
	table_deinit(&v8->return_addresses);

	/*
	 * Of the words that point to a frame, its callee has saved the one on the chain of frame
	 * pointers. Where native code has broken the chain, the nearest is the likeliest.
	 */
	uint64_t chain = thread->registers->values[REGISTER_FP];

	for (uint64_t slot = sp; slot + 16 <= end && !stack->is_truncated; slot += 8) {
		uint64_t saved_fp = runtime_stack_word(copy, slot);

		if (saved_fp <= slot || saved_fp >= end)
			continue;
		uint64_t return_address = runtime_stack_word(copy, slot + 8);

		if (return_address && (slot == chain || saved_fp != chain))
			table_put_number(&v8->return_addresses, saved_fp, return_address);
		chain = slot == chain ? saved_fp : chain;
		if (slot + (uint64_t)v8->layout.frame_function >= sp)
			v8_add_frames(v8, frame_of(v8, thread, slot), stack);
	}
	if (stack->count)
		v8_learn_isolate(v8, thread);
}

/* V8 gives no call frame information to the code that it generates, nor to its builtins. */
static bool is_generated(const struct walked_frame *frame)
{
	return !frame->site || !frame->site->function_start;
}

/*
 * V8's own code always has a frame pointer, if only its caller's. Reading the code would mislead,
 * since some builtins take their return address off the stack.
 */
static enum hook_step step_v8(struct runtime *runtime, const struct runtime_position *position,
			      struct registers *caller, struct runtime_stack *stack UNUSED)
{
	const struct walked_frame *frame = position->frame;
	struct v8 *v8 = v8_of(runtime);
	uint64_t fp = 0, pc = 0;

	if (address_range_holds(runtime->image, frame->pc))
		v8->own_file = frame->place.owner;
	if (runtime->arch->machine != EM_X86_64 || !is_generated(frame) || frame->fp < frame->sp ||
	    (frame->place.owner && frame->place.owner != v8->own_file) ||
	    !stack_read(position->stack, frame->fp, sizeof(fp), &fp) ||
	    !stack_read(position->stack, frame->fp + 8, sizeof(pc), &pc))
		return HOOK_DECLINED;
	*caller = registers_from_sp_and_pc(frame->fp + 16, pc);
	registers_set(caller, REGISTER_FP, fp);
	return HOOK_STEPPED;
}

static void place_v8(struct runtime *runtime, const struct walk *walk, struct runtime_stack *stack)
{
	struct v8 *v8 = v8_of(runtime);
	size_t next = 0;
	size_t kept = 0;

	table_deinit(&v8->generated);
	for (size_t i = 0; i < walk->depth; i++) {
		const struct walked_frame *frame = &walk->frames[i];

		if (!is_generated(frame))
			continue;
		table_put_number(&v8->generated, frame->pc - frame->in_call, true);
		if (i + 1 == walk->depth || frame->fp < frame->sp || frame->fp >= frame[1].sp)
			continue;
		for (; next < stack->count && stack->items[next].stack_address <= frame->fp; next++)
			if (stack->items[next].stack_address == frame->fp)
				stack->items[kept++] = stack->items[next];
	}
	stack->count = kept;
	stack->is_truncated |= walk->end != WALK_AT_ROOT;
}

static bool v8_owns(struct runtime *runtime, uint64_t pc)
{
	return address_range_holds(runtime->image, pc) ||
	       table_get_number(&v8_of(runtime)->generated, pc) ||
	       v8_find_stream(v8_of(runtime), pc);
}

static const struct work_pattern own_work[] = {
	{ &gc_marker, "v8::internal::Heap::CollectGarbage*" },
	{ &gc_marker, "v8::internal::IncrementalMarking::*" },
	{ &compile_marker, "v8::internal::Compiler::*" },
	{ &compile_marker, "v8::internal::RegExpImpl::Compile*" },
	{ &compile_marker, "v8::internal::wasm::*Compile*" },
	{ 0 },
};

const struct runtime_kind v8_kind = {
	.name = "node",
	.library = "libnode",
	.symbol = "v8dbg_SmiTag",
	.may_run_at = is_generated,
	.work = own_work,
	.size = sizeof(struct v8),
	.init = init,
	.deinit = deinit,
	.capture = capture_v8,
	.step = step_v8,
	.place = place_v8,
	.owns = v8_owns,
};
