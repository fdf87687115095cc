/*
 * Holds the time that perf events show for each process against the process's CPU clock. They
 * differ in two ways. A thread's events end before it does, so they miss the time that it takes to
 * end. And they go on while a hypervisor keeps the CPU, which is no time of the process.
 * Zeroed, it follows no process.
 */
#pragma once

#include "base/table.h"
#include "process/queue.h"

struct process_clocks {
	struct table processes; /* by pid */
};

/* What the events have shown of one thread since the last settlement. */
struct thread_activity {
	int32_t pid;
	int64_t time;
	bool has_ended; /* while its process goes on */
};

/* Also forgets all that was counted, and leaves the clocks ready for use. */
void process_clocks_deinit(struct process_clocks *clocks);

void process_clocks_count(struct process_clocks *clocks, struct thread_activity activity);

/* Reads the clocks, given that all up to `time` is counted. Pushes the time that events missed. */
void process_clocks_settle(struct process_clocks *clocks, int64_t time, size_t cpu_count,
			   struct lane *lane);

/* Returns how much of `amount` that settlement found to be stolen. No part is returned twice. */
int64_t process_clocks_take_stolen(struct process_clocks *clocks, int32_t pid, int64_t amount);
