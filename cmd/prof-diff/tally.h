/* What each function weighs in each run, and each node on each side. */
#pragma once

#include "prof-diff/estimate.h"

struct tally {
	const struct study *study;
	const struct method *method;
	double *series; /* for each function and metric, a value for each run */
	double (*node_means)[METRICS][SIDES]; /* by node */
	double (*means)[METRICS][SIDES];      /* by function */
	size_t tests;			      /* how many distinct series are tested */
};

/* Both sides must have runs, and no run may be empty. The arguments must outlive the tally. */
struct tally *tally_create(const struct study *study, const struct method *method);
void tally_destroy(struct tally *tally);
DEFINE_AUTO(tally);

/* Whether the function's weight reaches the floor on either side. */
bool tally_is_tested(const struct tally *tally, size_t function, enum metric metric);

struct estimate tally_estimate(const struct tally *tally, size_t function, enum metric metric);

/* Whether what weighs `means` is on one side only, and too heavy there for that to be chance. */
bool tally_is_one_sided(const struct tally *tally, const double means[SIDES]);

/* Whether the node adds to its function's metric. Recursion would count its callees twice. */
static inline bool node_counts_for(const struct node *node, enum metric metric)
{
	return metric == SELF || node->outermost;
}

static inline double node_change(const struct tally *tally, size_t node, enum metric metric)
{
	return tally->node_means[node][metric][NEW] - tally->node_means[node][metric][BASE];
}
