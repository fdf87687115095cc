/*
 * What each function weighs in each run, and each stack on each side. Nothing is kept by node,
 * since there can be tens of millions: whoever needs a stack's callers climbs to them.
 */
#pragma once

#include "gate/estimate.h"

/* A distinct stack, by the node at which it ends. */
struct stack_means {
	size_t node;
	double means[SIDES];
};

struct series_table {
	const struct run_set *set;
	struct gate_method method; /* its noise is raised to what the runs show */
	double *series;		   /* for each function and metric, a value for each run */
	LIST_OF(struct stack_means) stacks;
	double (*means)[METRICS][SIDES]; /* by function */
	size_t tests;			 /* how many distinct series are tested */
};

/* Both sides must have runs, and no run may be empty. The set must outlive the table. */
void series_table_init(struct series_table *table, const struct run_set *set,
		       const struct gate_method *method);
void series_table_deinit(struct series_table *table);

/* Whether the function's weight reaches the floor on either side. */
bool series_is_tested(const struct series_table *table, size_t function, enum metric metric);

struct estimate series_estimate(const struct series_table *table, size_t function,
				enum metric metric);

/* Whether what weighs `means` is on one side only, and too heavy there for that to be chance. */
bool series_is_one_sided(const struct series_table *table, const double means[SIDES]);

/* The node of the stack at which the function's metric counts it, or ROOT if it does not. */
size_t stack_find_function(const struct run_set *set, size_t node, size_t function,
			   enum metric metric);

static inline double stack_change(const struct stack_means *stack)
{
	return stack->means[NEW] - stack->means[BASE];
}
