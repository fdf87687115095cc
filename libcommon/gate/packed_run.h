/*
 * The distinct stacks of one run. Functions can be matched only once every run has been read, so
 * until then a stack waits here at about two bytes a frame. A profile's call tree would take 32.
 */
#pragma once

#include "gate/run_set.h"
#include "profile/function_matcher.h"

/* What the gate must know of a run, besides its costs and its profile, to trust it. */
struct run_facts {
	/* Of the command that the recorder launched. If there were several, one that failed. */
	struct process_status status;
	bool recorder_failed;
	bool has_states;
	bool cut_off;	/* the recording ended while that command ran */
	double periods; /* its weight, counted in the period of each segment that has one */
	/* Parts of its whole weight. */
	double lost;
	double unsampled;
	double truncated;
	double script_missed;
	double interpreted;   /* has frames of an interpreter, but none of a script */
	double kernel_marker; /* ends in MARKER_KERNEL */
	double kernel_stacks; /* ends in a kernel function */
	double named;
	double nameless; /* has too few names for any function to be blamed */
};

struct packed_run {
	struct run_facts facts;
	/* These three are needed only while the run is read. */
	struct profile *profile; /* its header, totals and locations, but no call tree */
	struct table indexes;	 /* of the stacks, by their frames' fingerprints */
	uint64_t period;	 /* of the current segment */
	/*
	 * For each stack: its depth, `wait_frames`, how many locations the one before shares, and
	 * the others.
	 */
	struct buffer stacks;
	LIST_OF(double) weights; /* of each stack */
	LIST_OF(uint32_t) path;	 /* the locations of the stack that was last packed or unpacked */
	size_t wait_frames;	 /* how many of the last of those are the kernel's part of a wait */
	LIST_OF(size_t) firsts;	 /* in `functions`, for each location and one past the last */
	LIST_OF(uint32_t) functions; /* the matcher's numbers; a location's outermost comes first */
	double scale;		     /* from the weights to the unit of the run set */
};

void packed_run_init(struct packed_run *run);

/* Leaves the run zeroed, and so may be called again. */
void packed_run_deinit(struct packed_run *run);

/* Samples in unlike units are an error. */
MUST_CHECK struct error *packed_run_add(struct packed_run *run, const struct event *event);

/* After the last event: gives the matcher the run's functions, and completes the facts. */
void packed_run_finish(struct packed_run *run, struct function_matcher *matcher, enum side side);

/*
 * Puts the stacks on the set's tree, as the costs of `placed`. The matcher must know every run.
 * `trims_waits` leaves out the kernel frames of waits.
 */
void packed_run_place(struct packed_run *run, struct function_matcher *matcher, struct run_set *set,
		      bool trims_waits, struct run *placed);
