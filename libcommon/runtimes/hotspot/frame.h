/* The steps over the several kinds of HotSpot frame, and what they share. */
#pragma once

#include "runtimes/hotspot/code_cache.h"
#include "unwind/code.h"
#include "unwind/path.h"

/* Offsets from an interpreted frame's frame pointer, the same on both processors. */
enum { FRAME_END = 16, SLOT_SENDER_SP = -8, SLOT_LAST_SP = -16, SLOT_METHOD = -24 };

/* A frame in the code cache, and what a step over it finds. */
struct hotspot_frame {
	struct jvm *jvm;
	const struct runtime_position *position;
	struct code code; /* decodes the instructions of the process */
	struct code_blob blob;
	bool has_any_caller; /* a stub may be called from any code, even a JNI library */
	uint64_t pc;
	uint64_t sp;
	struct runtime_stack *java_frames;
	struct registers *caller;
};

/* A word of the copied stack, or 0. */
static inline uint64_t frame_word(const struct hotspot_frame *frame, uint64_t address)
{
	uint64_t value;

	return stack_read(frame->position->stack, address, sizeof(value), &value) ? value : 0;
}

/*
 * Sets the caller, if `pc` is a place to which a Java method can return: a call that the compiler
 * has described, a return entry of the interpreter, or a stub by which native code calls Java. If
 * the frame `has_any_caller`, any place after a call will do.
 */
bool frame_set_caller(struct hotspot_frame *frame, uint64_t pc, uint64_t sp, uint64_t fp);

/* As frame_set_caller(), for a frame that ends at `end` with a saved fp and a return address. */
static inline bool frame_pop(struct hotspot_frame *frame, uint64_t end, uint64_t caller_sp)
{
	return frame_set_caller(frame, frame_word(frame, end - 8), caller_sp,
				frame_word(frame, end - 16));
}

/* As frame_set_caller(), for the caller that `rule` leads to. */
bool frame_apply_rule(struct hotspot_frame *frame, const struct unwind_rule *rule);

/* The same for the caller to which the instructions from the frame's pc on return. */
bool frame_trace(struct hotspot_frame *frame);

/* The same for code that only passes a call on, and so has no frame. */
bool frame_pass_through(struct hotspot_frame *frame);

/* The value of a term of a path that begins at this frame's pc. */
bool frame_evaluate(const struct hotspot_frame *frame, struct term term, uint64_t *value);

/* The offset at which an interpreted frame saves its place in the bytecode. Its locals' is next. */
int interpreter_bcp_slot(const struct jvm *jvm);

/* Adds `method`, at the bytecode at `bcp`. Returns false if the two do not fit. */
bool interpreter_add_method(struct hotspot_frame *frame, uint64_t method, uint64_t bcp);

/* Whether the last of the frames is the first of a virtual thread. Beyond it lies its carrier. */
bool continuation_is_whole(const struct runtime_stack *stack);

/* Each adds the methods of a frame in one kind of blob, and returns whether it found the caller. */
bool step_interpreter(struct hotspot_frame *frame);
bool step_adapter(struct hotspot_frame *frame);
bool step_nmethod(struct hotspot_frame *frame);
bool step_thaw(struct hotspot_frame *frame);
bool step_stub(struct hotspot_frame *frame);
