/*
 * Compares the CPU time that has been counted for a process with the process's own clock. They
 * differ in two ways. The count misses threads and children that were too brief to see, and the
 * time that each takes to end. And it goes on while a hypervisor keeps the CPU.
 */
#pragma once

#include "observation/observation.h"

struct cpu_total {
	int64_t counted;
	int64_t used;	 /* at the last reading */
	bool is_unknown; /* the count lacks a part of the past, so the next reading sets it */
};

/* Zeroed, it is the clock of a process that has just been born. */
struct cpu_clock {
	struct cpu_total own;
	struct cpu_total children; /* those that have ended */
	int64_t counted_at_reading;
	bool has_reading;
	bool is_due; /* the count has changed, so the clock should be read again */
};

struct clock_difference {
	int64_t missed; /* it was used and not counted; from now on it is counted */
	int64_t stolen; /* it was counted since the last reading, and not used */
};

/* For a process that is older than the recording, or of which records have been lost. */
void cpu_clock_reset(struct cpu_clock *clock);

static inline void cpu_clock_count(struct cpu_clock *clock, int64_t time)
{
	clock->own.counted += time;
	clock->is_due = true;
}

/* Moves the count of a process that has ended to the one that will reap it. */
void cpu_clock_add_child(struct cpu_clock *parent, const struct cpu_clock *child);

/* `running` is how many of the process's threads are on a CPU. */
struct clock_difference cpu_clock_compare(struct cpu_clock *clock,
					  const struct observed_process_clock *reading,
					  size_t running);
