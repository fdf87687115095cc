/*
 * Decides how much stack the kernel copies. Asking for more than there is costs the target a page
 * fault in each sample, and an event's size is fixed. So there are two events, of which one is on.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	SHORT_COPY_SIZE = 8192,
	/* The checks of a short copy cost wakeups, so it pays only at high rates. */
	SHORT_COPY_CHECKS_A_SECOND = 100,
	MIN_SHORT_COPY_RATE = 2000,
};

/* Zeroed, it has the full size. */
struct copy_size {
	bool is_short;
	int64_t shallow_since; /* all stacks have fitted a short copy; 0 before the first of them */
	unsigned growths;
};

/* `needed` is the most that a stack has taken since the last call. Returns whether it changes. */
bool copy_size_update(struct copy_size *size, size_t needed, int64_t now);
