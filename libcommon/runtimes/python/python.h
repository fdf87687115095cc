/* CPython 3.9 to 3.15. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/python/layout.h"
#include "runtimes/thread_states.h"

enum { MAX_INTERPRETERS = 256 };

/* What has been read of a code object. */
struct python_code {
	const char *function; /* NULL for code that is the interpreter's own */
	const char *file;
	uint32_t first_line;
	struct cursor line_table;
	/* A caller is mostly still at the same instruction in the next sample. */
	uint64_t recent_offset;
	uint32_t recent_line;
};

struct python {
	struct runtime runtime;
	struct python_layout layout;
	uint64_t state;			/* the address of _PyRuntime */
	struct address_range evaluator; /* _PyEval_EvalFrameDefault */
	struct table evaluator_callers; /* link-time return addresses that it has been seen under */
};

/* The code that the frame at `frame` runs, or NULL if it cannot be read. */
struct python_code *python_code_of(struct python *python, uint64_t frame);

/* Adds the frame at `frame` as a caller. Returns false if it cannot be read, or there is no room.
 */
bool python_add_frame(struct python *python, uint64_t frame, struct runtime_stack *stack);

/* Up to 3.10: whether the frame at `frame` is being executed. */
bool python_has_evaluator(struct python *python, uint64_t frame);

/* How far the frame has come in its code, in bytes; negative if it has not begun. */
int64_t python_instruction_offset(struct python *python, uint64_t frame);

/* The line that the frame at `frame`, which runs `code`, has reached. */
uint32_t python_line_of(struct python *python, uint64_t frame, struct python_code *code);

/* Before 3.11: the address of the qualified name of the frame's function, or 0 if not found. */
uint64_t python_find_qualname(struct python *python, uint64_t frame, uint64_t code);

/* Appends a string as UTF-8. A long one is cut. */
bool python_append_string(struct python *python, uint64_t string, struct buffer *text);

/* See `struct runtime_kind`. */
void python_name_threads(struct runtime *runtime, const struct table *names);
