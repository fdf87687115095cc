/* A script's stack, as it goes into the channel. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "prof-record/target/script_protocol.h"

struct script_stack {
	char *frames;
	size_t size;
	size_t capacity;
	size_t depth;
	bool is_truncated;
	bool has_failed;  /* the walk went wrong, and the sampler must stop */
	bool awaits_lock; /* the frames show that the thread was made to give up the interpreter */
};

void script_stack_deinit(struct script_stack *stack);
void script_stack_clear(struct script_stack *stack);

/* Adds the caller of the last frame. Returns false if no more can be added. */
bool script_stack_add(struct script_stack *stack, const char *function, const char *file,
		      struct script_frame_lines lines);
