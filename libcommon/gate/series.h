/* What each function weighs in each run, and each node on each side. */
#pragma once

#include "gate/estimate.h"

struct series_table {
	const struct run_set *set;
	struct gate_method method; /* its noise is raised to what the runs show */
	double *series;		   /* for each function and metric, a value for each run */
	double (*node_means)[METRICS][SIDES]; /* by node */
	double (*means)[METRICS][SIDES];      /* by function */
	size_t tests;			      /* how many distinct series are tested */
};

/* Both sides must have runs, and no run may be empty. The set must outlive the table. */
struct series_table *series_table_create(const struct run_set *set,
					 const struct gate_method *method);
void series_table_destroy(struct series_table *table);
DEFINE_AUTO(series_table);

/* Whether the function's weight reaches the floor on either side. */
bool series_is_tested(const struct series_table *table, size_t function, enum metric metric);

struct estimate series_estimate(const struct series_table *table, size_t function,
				enum metric metric);

/* Whether what weighs `means` is on one side only, and too heavy there for that to be chance. */
bool series_is_one_sided(const struct series_table *table, const double means[SIDES]);

/* Whether the node adds to its function's metric. Recursion would count its callees twice. */
static inline bool node_counts_for(const struct run_node *node, enum metric metric)
{
	return metric == SELF || node->outermost;
}

static inline double node_change(const struct series_table *table, size_t node, enum metric metric)
{
	return table->node_means[node][metric][NEW] - table->node_means[node][metric][BASE];
}
