/* Adds the events of one profile up as a run, without keeping anything else of it. */
#pragma once

#include "gate/run_set.h"
#include "profile/stable_name.h"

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
	double kernel_marker; /* ends in MARKER_KERNEL */
	double kernel_stacks; /* ends in a kernel function */
	double named;
	double nameless; /* has too few names for any function to be blamed */
};

struct run_builder;

/* Both must outlive the builder. */
struct run_builder *run_builder_create(struct run_set *set, struct stable_names *names);
void run_builder_destroy(struct run_builder *builder);
DEFINE_AUTO(run_builder);

/* Samples in unlike units are an error. */
MUST_CHECK struct error *run_builder_add(struct run_builder *builder, const struct event *event);

const struct run_facts *run_builder_facts(const struct run_builder *builder);

/* Adds the run to the set, with its weights multiplied by `scale`. */
struct run *run_builder_finish(struct run_builder *builder, enum side side, double scale);
