/*
 * JavaScript frames lie on the machine stack, each with a frame pointer, a context and a function.
 * The collector moves functions, so they are named while the thread is stopped, which is before its
 * stack is unwound. So all that looks like such a frame is named, and the walk then tells which of
 * them are real and which are left over from earlier calls.
 */
#include "runtimes/v8/v8.h"

#include <stdlib.h>

#include "runtimes/own_work.h"
#include "runtimes/v8/heap.h"

/* What is known of the places of code is forgotten this often, since memory finds new uses. */
enum { CAPTURES_PER_CACHE_RESET = 8192 };

static struct v8 *v8_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct v8, runtime);
}

static struct error *open_v8(struct runtime_image *image, struct runtime **result)
{
	struct v8_layout layout = { 0 };

	TRY(v8_layout_read(image, &layout));
	struct v8 *v8 = memory_allocate(1, sizeof(*v8));

	v8->layout = layout;
	*result = &v8->runtime;
	return NULL;
}

static void destroy_v8(struct runtime *runtime)
{
	struct v8 *v8 = v8_of(runtime);

	frame_cache_deinit(&v8->frame_cache);
	table_deinit(&v8->line_starts);
	table_deinit(&v8->streams);
	table_deinit(&v8->codeless);
	table_deinit(&v8->return_addresses);
	table_deinit(&v8->generated);
	free(v8);
}

static uint64_t word_at(const struct stack_copy *copy, uint64_t address)
{
	uint64_t word = 0;

	stack_copy_read(copy, address, sizeof(word), &word);
	return word;
}

static bool has_type_between(struct v8 *v8, uint64_t object, int32_t first, int32_t last)
{
	int32_t type = v8_type(v8, object);

	return type >= first && type <= last;
}

/* The SharedFunctionInfo of the frame at `fp`, or 0 if that is no JavaScript frame. */
static uint64_t function_at(struct v8 *v8, const struct stack_copy *copy, uint64_t fp)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t context = word_at(copy, fp + (uint64_t)layout->frame_context);
	uint64_t function = word_at(copy, fp + (uint64_t)layout->frame_function);

	if (!v8_is_object(context) || !v8_is_object(function))
		return 0;
	function = v8_follow(v8, function);
	if (!has_type_between(v8, function, layout->first_function_type,
			      layout->last_function_type) ||
	    !has_type_between(v8, v8_follow(v8, context), layout->first_context_type,
			      layout->last_context_type))
		return 0;
	return v8_follow(v8, v8_field(v8, function, layout->function_shared));
}

/* The innermost frame is at the pc, or has called code that has made no frame yet. */
static const struct cached_frames *
inlined_in_leaf(struct v8 *v8, const struct runtime_thread *thread, uint64_t shared)
{
	const struct cached_frames *frames =
		v8_inlined_frames(v8, registers_pc(thread->registers), shared);
	uint64_t top = word_at(thread->stack, registers_sp(thread->registers));

	if (frames || v8_is_object(top) || !table_get_number(&v8->streams, top - 1))
		return frames;
	return v8_inlined_frames(v8, top - 1, shared);
}

static void add_frames(struct v8 *v8, const struct runtime_thread *thread, uint64_t fp,
		       struct runtime_stack *stack)
{
	uint64_t shared = function_at(v8, thread->stack, fp);
	const struct runtime_frame *function = shared ? v8_function_frame(v8, shared) : NULL;

	if (!function)
		return;

	uint64_t return_address = table_get_number(&v8->return_addresses, fp) &
				  arch_by_machine(v8->runtime.machine)->code_address_mask;
	const struct cached_frames *inlined =
		fp == thread->registers->values[REGISTER_FP] ? inlined_in_leaf(v8, thread, shared) :
		return_address ? v8_inlined_frames(v8, return_address - 1, shared) :
				 NULL;
	struct runtime_frame frame = *function;

	if (inlined)
		cached_frames_push(inlined, fp, stack);
	frame.stack_address = fp;
	runtime_stack_add(stack, &frame);
}

static void capture_v8(struct runtime *runtime, const struct runtime_thread *thread,
		       struct runtime_stack *stack)
{
	struct v8 *v8 = v8_of(runtime);
	const struct stack_copy *copy = thread->stack;
	uint64_t sp = GREATER(registers_sp(thread->registers), copy->address) & ~UINT64_C(7);
	uint64_t end = copy->address + copy->size;

	if (frame_cache_trim(&v8->frame_cache))
		table_deinit(&v8->line_starts);
	if (++v8->capture_count % CAPTURES_PER_CACHE_RESET == 0) {
		table_deinit(&v8->streams);
		table_deinit(&v8->codeless);
	}
	table_deinit(&v8->return_addresses);

	/*
	 * Of the words that point to a frame, its callee has saved the one on the chain of frame
	 * pointers. Where native code has broken the chain, the nearest is the likeliest.
	 */
	uint64_t chain = thread->registers->values[REGISTER_FP];

	for (uint64_t slot = sp; slot + 16 <= end && !stack->is_truncated; slot += 8) {
		uint64_t saved_fp = word_at(copy, slot);

		if (saved_fp <= slot || saved_fp >= end)
			continue;
		uint64_t return_address = word_at(copy, slot + 8);

		if (return_address && (slot == chain || saved_fp != chain))
			table_put_number(&v8->return_addresses, saved_fp, return_address);
		chain = slot == chain ? saved_fp : chain;
		if (slot + (uint64_t)v8->layout.frame_function >= sp)
			add_frames(v8, thread, slot, stack);
	}
}

/* V8 gives no call frame information to the code that it generates, nor to its builtins. */
static bool is_generated(const struct walked_frame *frame)
{
	return !frame->site || !frame->site->function_start;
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
	.scans_stack = true,
	.work = own_work,
	.open = open_v8,
	.destroy = destroy_v8,
	.capture = capture_v8,
	.place = place_v8,
	.owns = v8_owns,
};
