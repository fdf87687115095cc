/* What the steps over the several kinds of HotSpot frame share. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "unwind/path.h"

/* A frame in the code cache, and what a step over it finds. */
struct hotspot_frame {
	struct jvm *jvm;
	const struct runtime_position *position;
	struct code_blob blob;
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
 * has described, a return entry of the interpreter, or a stub by which native code calls Java.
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

/* The same for code that only passes a call on, and so has no frame. */
bool frame_pass_through(struct hotspot_frame *frame);

/* The value of a term of a path that begins at this frame's pc. */
bool frame_evaluate(const struct hotspot_frame *frame, struct term term, uint64_t *value);
