/* CPython 3.9 to 3.15. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/python/layout.h"
#include "runtimes/thread_states.h"

enum { WORD = 8, MAX_INTERPRETERS = 256 };

struct python {
	struct runtime runtime;
	struct python_layout layout;
	uint64_t state;			/* the address of _PyRuntime */
	struct address_range evaluator; /* _PyEval_EvalFrameDefault */
	struct table evaluator_callers; /* link-time return addresses that it has been seen under */
	size_t search_budget; /* how many more objects python_find_qualname() may look at */
};

static inline uint64_t python_word(struct python *python, uint64_t address)
{
	return target_u64(python->runtime.memory, address);
}

/* Sets the addresses of the interpreters, the newest first, and returns how many there are. */
size_t python_list_interpreters(struct python *python, uint64_t interpreters[MAX_INTERPRETERS]);

/* Call it before the first frame of each stack. No earlier stack may be used afterwards. */
void python_begin_stack(struct python *python);

/* Adds the frame at `frame` as a caller. Returns false if it cannot be read, or does not fit. */
bool python_add_frame(struct python *python, uint64_t frame, struct runtime_stack *stack);

/* Up to 3.10: whether the frame at `frame` is being executed. */
bool python_has_evaluator(struct python *python, uint64_t frame);

/* How far the frame has come in its code, in bytes; negative if it has not begun. */
int64_t python_instruction_offset(struct python *python, uint64_t frame);

/*
 * The line of the instruction `offset` bytes into a code object of Python 3.`minor`, whose
 * co_linetable (co_lnotab in 3.9) is `table`. 0 if it has none.
 */
uint32_t python_line_at(struct cursor table, unsigned minor, uint32_t first_line, uint64_t offset);

/* Before 3.11: the address of the qualified name of the frame's function, or 0 if not found. */
uint64_t python_find_qualname(struct python *python, uint64_t frame, uint64_t code);
