/* Turns the rings' records into observations, in time order. A sample's stack stays in its ring. */
#pragma once

#include "prof-record/sources/perf/preemption.h"

/* Room for one observation. */
struct perf_observation {
	struct observation of_sample; /* points into the next, and into a ring */
	struct perf_sample sample;
	struct observation *allocated; /* any other */
};

/* Initialize `merge`, and zero the rest. */
struct perf_records {
	struct perf_merge merge;
	struct preemption *preemption; /* or NULL */
	uint64_t switches;	       /* out of a CPU, so far */
	bool was_throttled;

	uint64_t last_period;
	struct observation *lent; /* is of the merge's first record; or NULL */
	struct perf_observation for_lending;
	struct perf_observation for_copying;
};

void perf_records_deinit(struct perf_records *records);

/*
 * Takes note of what has come by `now`, and returns up to when that is complete. Unless it
 * `waits_for_readers`, that is `now`.
 */
int64_t perf_records_refresh(struct perf_records *records, int64_t now, bool waits_for_readers);

/* As observation_source.lend. */
const struct observation *perf_records_lend(struct perf_records *records, int64_t horizon);

/* Empties the rings into the queue, as far as that has room. A loan may still be in use. */
void perf_records_copy_out(struct perf_records *records, int64_t now);
