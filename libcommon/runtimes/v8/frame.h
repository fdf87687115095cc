/* From a frame on the machine stack to the functions and lines that it runs. */
#pragma once

#include "runtimes/v8/script.h"

struct v8_function {
	struct runtime_frame frame; /* without a line */
	const struct v8_script *script;
	bool is_hidden; /* it is a nameless builtin, or only enters WebAssembly */
};

/* What may be a frame of V8. */
struct v8_frame {
	const struct stack_copy *copy;
	uint64_t fp;
	uint64_t pc; /* within the instruction that it runs; 0 if that is not known */
	/* Only the innermost frame has these two. */
	const struct registers *registers;
	uint64_t other_pc; /* where it is, if `pc` is in a callee that has made no frame */

	uint64_t shared; /* its SharedFunctionInfo, if it is of JavaScript */
	const struct v8_function *function;
};

/* A place in the code that V8 has compiled from JavaScript. */
struct v8_code {
	uint64_t data;	    /* for deoptimization; or the bytecode, if it is baseline code */
	uint64_t positions; /* the table of source positions; or of bytecode offsets */
	uint64_t offset;
};

static inline uint64_t v8_slot(const struct v8_frame *frame, int64_t offset)
{
	return runtime_stack_word(frame->copy, frame->fp + (uint64_t)offset);
}

/* Adds the functions that it runs, if it is a frame. `shared` and `function` need not be set. */
void v8_add_frames(struct v8 *v8, struct v8_frame frame, struct runtime_stack *stack);

/* NULL if `shared` is no SharedFunctionInfo. */
const struct v8_function *v8_find_function(struct v8 *v8, uint64_t shared);

/* `position` is a SourcePosition, or 0 if that is not known. */
struct runtime_frame v8_frame_at(const struct v8_function *function, uint64_t position);

/* The SourcePosition that a table of them has for an offset in code or bytecode. */
uint64_t v8_position_at(struct v8 *v8, uint64_t table, int64_t offset);

/* The InstructionStream that holds `pc`, or 0. */
uint64_t v8_find_stream(struct v8 *v8, uint64_t pc);

/* Returns false if `pc` is in none. */
bool v8_find_code(struct v8 *v8, uint64_t pc, struct v8_code *code);

/*
 * The functions that `code` has inlined there, innermost first, and then the frame's own. NULL
 * unless it is optimized code of that.
 */
const struct cached_frames *v8_optimized_frames(struct v8 *v8, const struct v8_frame *frame,
						const struct v8_code *code);

/* The frame's function, if `code` is its baseline code, or is NULL and it is interpreted. */
const struct cached_frames *v8_bytecode_frame(struct v8 *v8, const struct v8_frame *frame,
					      const struct v8_code *code);

/* Adds nothing unless the frame is of WebAssembly. */
void v8_add_wasm_frames(struct v8 *v8, const struct v8_frame *frame, struct runtime_stack *stack);

/* Notes the isolate of a thread that runs JavaScript. */
void v8_learn_isolate(struct v8 *v8, const struct runtime_thread *thread);

/*
 * The frame pointers at which such a thread has last left JavaScript, and first entered it. One of
 * them is 0 unless it is now in a call out of JavaScript.
 */
struct address_range v8_find_exited_frames(struct v8 *v8, int32_t tid);
