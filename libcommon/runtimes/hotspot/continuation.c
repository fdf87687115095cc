/*
 * Virtual threads. One that yields has its frames frozen into StackChunk objects. Once it is
 * mounted again they are thawed a few at a time, and the last of those returns to a stub that thaws
 * more. A step over that stub adds the frozen frames.
 */
#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/nmethod.h"

enum { WORD = 8 };

/* A frame in the copy of a chunk. As on the machine stack, its pc and fp lie just below `sp`. */
struct frozen_frame {
	struct stack_copy chunk;
	uint64_t sp;
	uint64_t unextended_sp; /* from which its size counts, if it has called the interpreter */
};

static uint64_t read_word(const struct frozen_frame *frozen, uint64_t base, int offset)
{
	return runtime_stack_word(&frozen->chunk, base + (uint64_t)offset);
}

/* An interpreted frame's pointers into the stack have been frozen as distances in words. */
static uint64_t read_relative(const struct frozen_frame *frozen, uint64_t base, int offset)
{
	return base + read_word(frozen, base, offset) * WORD;
}

static bool pass_interpreted(struct hotspot_frame *thaw, struct frozen_frame *frozen)
{
	uint64_t fp = read_relative(frozen, frozen->sp - FRAME_END, 0);
	int bcp_slot = interpreter_bcp_slot(thaw->jvm);
	bool is_last = read_relative(frozen, fp, bcp_slot + WORD) + WORD >= frozen->chunk.size;

	frozen->sp = is_last ? frozen->chunk.size : fp + FRAME_END;
	frozen->unextended_sp = read_relative(frozen, fp, SLOT_SENDER_SP);
	return interpreter_add_method(thaw, read_word(frozen, fp, SLOT_METHOD),
				      read_word(frozen, fp, bcp_slot));
}

/* A thread that was unmounted at a monitor or in Object.wait() has a stub or a wrapper on top. */
static bool pass_compiled(struct hotspot_frame *thaw, const struct code_blob *blob, uint64_t pc,
			  struct frozen_frame *frozen)
{
	struct jvm *jvm = thaw->jvm;
	uint64_t start = frozen->unextended_sp;
	uint64_t end = start + blob->frame_size;

	frozen->sp = end + FRAME_END >= frozen->chunk.size ? frozen->chunk.size : end;
	frozen->unextended_sp = frozen->sp;
	if (!blob_is_nmethod(blob))
		return !thaw->java_frames->count;
	if (nmethod_is_deopt_handler(jvm, blob, pc))
		pc = read_word(frozen,
			       start + vm_read(jvm, blob->extent.start, VM_NMETHOD_ORIGINAL_PC), 0);

	const struct cached_frames *frames = blob->kind == BLOB_NATIVE ?
						     nmethod_own_frame(jvm, blob, BCI_UNKNOWN) :
						     nmethod_frames_at_call(jvm, blob, pc);

	return cached_frames_push(frames, thaw->sp, thaw->java_frames);
}

static bool add_chunk(struct hotspot_frame *thaw, struct stack_copy chunk)
{
	struct frozen_frame frozen = { chunk, FRAME_END, FRAME_END };

	while (frozen.sp < chunk.size) {
		uint64_t sp = frozen.sp;
		uint64_t pc =
			read_word(&frozen, sp, -WORD) & thaw->jvm->runtime.arch->code_address_mask;
		struct code_blob blob;

		if (!code_cache_find(thaw->jvm, pc, &blob) ||
		    !(blob.kind == BLOB_INTERPRETER ? pass_interpreted(thaw, &frozen) :
						      pass_compiled(thaw, &blob, pc, &frozen)) ||
		    frozen.sp <= sp)
			return false;
	}
	return true;
}

static bool is_yield(const struct runtime_frame *frame)
{
	return !strcmp(frame->function, "jdk.internal.vm.Continuation.yield0");
}

/* A thread that is yielding has frozen its thawed frames again, and is still on them. */
static void drop_refrozen(struct runtime_stack *stack, size_t thawed)
{
	size_t leaf = 0;

	if (thawed == stack->count || !is_yield(&stack->items[thawed]))
		return;
	while (leaf < thawed && !is_yield(&stack->items[leaf]))
		leaf++;

	size_t twice = MIN(thawed - leaf, stack->count - thawed);

	stack->count -= twice;
	memmove(&stack->items[thawed], &stack->items[thawed + twice],
		(stack->count - thawed) * sizeof(*stack->items));
}

/* Adds all the frozen frames, or none. */
static void add_frozen(struct hotspot_frame *thaw)
{
	struct runtime_stack *stack = thaw->java_frames;
	struct cursor rest = stack_copy_at(&thaw->position->thread->moved_callers, 0);
	size_t thawed = stack->count;

	while (cursor_left(&rest)) {
		uint64_t size = cursor_u64(&rest);
		const uint8_t *bytes = cursor_bytes(&rest, size);

		if (rest.failed || !add_chunk(thaw, (struct stack_copy){ 0, bytes, size }))
			break;
	}
	if (stack->is_truncated || continuation_is_whole(stack))
		drop_refrozen(stack, thawed);
	else
		stack->count = thawed;
}

bool step_thaw(struct hotspot_frame *frame)
{
	uint64_t end = registers_fp(frame->position->registers) + FRAME_END;

	add_frozen(frame);
	/* While a thread is being mounted, the frame pointer is still that of enterSpecial. */
	return !frame->java_frames->count && frame_pop(frame, end, end);
}

bool continuation_is_whole(const struct runtime_stack *stack)
{
	return stack->count && !strcmp(stack->items[stack->count - 1].function,
				       "jdk.internal.vm.Continuation.enter");
}
