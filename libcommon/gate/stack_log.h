/*
 * The distinct stacks of one run, packed. Functions can be matched only once every run is known, so
 * until then a stack waits here, at about two bytes a frame.
 */
#pragma once

#include "base/buffer.h"

/* A zeroed log is empty. */
struct stack_log {
	struct buffer bytes;
	LIST_OF(double) weights; /* of each stack */
	LIST_OF(uint32_t) path;	 /* the locations of the stack that was last added or read */
};

void stack_log_deinit(struct stack_log *log);

/* Adds a stack that weighs nothing yet. `locations` are indexes, root first. */
void stack_log_add(struct stack_log *log, const uint32_t *locations, size_t depth);

/*
 * Reads the stack at `*offset`, which is 0 for the first, into `path`, and moves on to the next.
 * Returns how many locations it shares with the one before.
 */
size_t stack_log_read(struct stack_log *log, size_t *offset);
