/* Finds the cycles among threads that wait, without a timeout, for each other's locks. */
#pragma once

#include "prof-dump/dump.h"

/* Each waits for the next, and the last for the first. */
struct cycle {
	struct dumped_thread **items;
	size_t count;
	size_t capacity;
};

/*
 * Sets `deadlock` in the threads of each cycle that `is_lasting` confirms. That may be NULL, if all
 * threads were read at the same moment.
 */
void mark_deadlocks(struct dump *dump, bool (*is_lasting)(struct dump *dump, const struct cycle *));
