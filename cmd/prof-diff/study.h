/*
 * The runs of both sides on one call tree. Functions are known by name alone, and they and the
 * nodes by their index. Direct recursion is one node.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/table.h"
#include "profile/profile.h"

enum side { BASE, NEW, SIDES };
enum metric { SELF, INCLUSIVE, METRICS };

/* The node above all stacks, and its function. What it includes is the total. */
enum { ROOT = 0 };

struct node {
	size_t caller; /* lower than the node's own index */
	size_t function;
	bool outermost; /* no caller, however far up, is the same function */
};

/* What the stacks that end at one node weigh in a run. */
struct cost {
	size_t node;
	double weight;
};

struct run {
	enum side side;
	double samples;
	double weight;
	PROFILE_LIST(struct cost) costs;
};

struct study {
	PROFILE_LIST(const char *) functions;
	PROFILE_LIST(struct node) nodes;
	PROFILE_LIST(struct run) runs;
	size_t run_counts[SIDES];
	struct arena arena;
	struct table function_numbers; /* each index, plus one */
	struct table node_indexes;
};

struct study *study_create(void);
void study_destroy(struct study *study);
DEFINE_AUTO(study);

/* These find the index, or add it. */
size_t study_function(struct study *study, const char *name);
size_t study_callee(struct study *study, size_t caller, size_t function);

/* A new run without costs, valid until the next is added. */
struct run *study_add_run(struct study *study, enum side side);
void run_add_cost(struct run *run, size_t node, double samples, double weight);

/* The samples of all the runs of a side. */
double study_samples(const struct study *study, enum side side);

/* Sets each node's weights in one run: as they are, or as shares of the run's total. */
void study_spread(const struct study *study, const struct run *run, bool shares,
		  double (*weights)[METRICS]);
