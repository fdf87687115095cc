/* Copies the records of the rings into observations. It asks nothing of /proc or of any file. */
#pragma once

#include "prof-record/sources/perf/events.h"

/* Set the first three fields, and zero the rest. */
struct perf_drain {
	struct perf_events *events;
	struct lane *lane;
	int64_t clock_offset; /* how far the recorder's time namespace is ahead of the kernel */

	int64_t drained_at;
	uint64_t switches; /* out of a CPU, so far */
	uint64_t last_period;
	struct perf_sample sample;
};

/* Pushes all that the rings hold, and tells where records have been lost. */
void perf_drain_rings(struct perf_drain *drain);

/* Pushes the kernel's total of the event, against which the model finds what it has missed. */
void perf_drain_counter(struct perf_drain *drain);
