/* Reads live threads that want no CPU, from /proc and their memory. */
#pragma once

#include "host/task_probe.h"
#include "prof-dump/deadlocks.h"

/* The value of the remark on a thread that a tracer has stopped. */
#define TASK_STATE_TRACED "traced"

bool dump_read_schedstat(const struct dump *dump, const struct dumped_thread *thread,
			 struct schedstat *counters);

/* Returns false if the thread is running, or has run meanwhile. One that has ended is done with. */
bool sample_if_blocked(struct dump *dump, struct dumped_thread *thread);

/* For mark_deadlocks(). The threads were read in turn, so they must be seen waiting all at once. */
bool cycle_is_lasting(struct dump *dump, const struct cycle *cycle);
