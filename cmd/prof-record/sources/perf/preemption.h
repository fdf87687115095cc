/*
 * Gives each sample what its CPU's reader has read, and proves from the switch records whether that
 * is of the sample's instant. The model then checks that it fits the kernel's copy of the stack.
 */
#pragma once

#include "prof-record/sources/perf/merge.h"
#include "prof-record/sources/perf/reader.h"

struct preempted_cpu {
	struct cpu_reader reader;
	struct snapshot_list snapshots; /* in time order */
	size_t passed;			/* the first so many are of no more use */
	uint64_t served;		/* as the reader last said */
	int32_t real_time_tid;		/* that was found on it, or 0 */
	int64_t policy_checked_at;
};

struct preemption {
	struct reader_setup setup;
	struct perf_merge *merge;
	struct preempted_cpu *cpus; /* one for each of the events' */
	int64_t least_delay;	    /* from a sample to its preemption, so far */
	bool has_work;		    /* as the readers have been told */
	struct buffer joined;
};

MUST_CHECK struct error *preemption_create(struct perf_merge *merge, bool reads_all,
					   struct preemption **result);
void preemption_destroy(struct preemption *preemption);

/* Takes the readers' snapshots over. The merge must be refreshed next, for what proves them. */
void preemption_collect(struct preemption *preemption);

/* Up to when samples have been read, or have waited long enough for that. At most `now`. */
int64_t preemption_horizon(struct preemption *preemption, int64_t now);

/* Frees the snapshots that were used, and tells the readers whether there is an interpreter. */
void preemption_end_step(struct preemption *preemption);

/* Adds to `sample`, which is that of the ring's record. What it adds lasts until that call. */
void preemption_complete(struct preemption *preemption, const struct merged_ring *merged,
			 struct observed_sample *sample);

/* For a ring whose record is a switch: a CAUSE_KERNEL sample to go before it, or NULL. */
struct observation *preemption_take_kernel_sample(struct preemption *preemption,
						  const struct merged_ring *merged);
