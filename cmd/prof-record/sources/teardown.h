/*
 * A thread's events end before the thread does, so they miss the time that it takes to go. That
 * time shows as the CPU clock of its process drawing ahead of what the events have counted.
 * A zeroed table is empty.
 */
#pragma once

#include "base/table.h"
#include "prof-record/queue.h"

struct teardowns {
	struct table processes; /* by pid */
};

void teardowns_deinit(struct teardowns *teardowns);

/* Adds to what the events have counted for a process, and tells whether a thread has ended. */
void teardowns_count(struct teardowns *teardowns, int32_t pid, int64_t time, bool thread_ended);

/* Once all has been counted up to `time`, pushes the rest as gaps. */
void teardowns_settle(struct teardowns *teardowns, int64_t time, size_t cpu_count,
		      struct lane *lane);
