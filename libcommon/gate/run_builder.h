/* Adds the events of one profile up as a run, without keeping anything else of it. */
#pragma once

#include "gate/run_stacks.h"

/* What the gate must know of a run, besides its costs, to trust it. */
struct run_facts {
	struct header header; /* of the first segment with samples */
	struct totals totals;
	bool partial;
	/* Of the command that the recorder launched. If there were several, one that failed. */
	struct process_status status;
	bool recorder_failed;
	bool cut_off; /* the recording ended while that command ran */
	/* Parts of totals.weight. */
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

struct run_builder;

struct run_builder *run_builder_create(void);
void run_builder_destroy(struct run_builder *builder);
DEFINE_AUTO(run_builder);

/* Samples in unlike units are an error. */
MUST_CHECK struct error *run_builder_add(struct run_builder *builder, const struct event *event);

/* After the last event: gives the matcher the run's functions. The facts belong to the builder. */
const struct run_facts *run_builder_finish(struct run_builder *builder,
					   struct function_matcher *matcher, enum side side);

/* After that: hands the stacks over to the caller. */
struct run_stacks run_builder_take_stacks(struct run_builder *builder);
