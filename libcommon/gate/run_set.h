/*
 * The runs of both sides on one call tree. Functions have the names that function_matcher.h gives
 * them, and they and the nodes are known by their index. Direct recursion is one node.
 */
#pragma once

#include <stdbool.h>

#include "base/dictionary.h"
#include "base/memory.h"

enum side { BASE, NEW, SIDES };
enum metric { SELF, INCLUSIVE, METRICS };

/* The node above all stacks, and its function. What it includes is the total. */
enum { ROOT = 0 };

struct run_node {
	uint32_t caller; /* lower than the node's own index */
	uint32_t function : 31;
	bool outermost : 1; /* no caller, however far up, is the same function */
};

/* The function that calls the node's. */
static inline size_t caller_of(const struct run_node *nodes, size_t node)
{
	return nodes[nodes[node].caller].function;
}

/* Visits each function on the path from `leaf` to the root once, however deep it recurs. */
#define FOR_EACH_FUNCTION(each, set, leaf) \
	for (const struct run_node *(each) = run_set_outermost((set), (leaf)); (each); \
	     (each) = run_set_outermost((set), (each)->caller))

/* What the stacks that end at one node weigh in a run. */
struct run_cost {
	size_t node;
	double weight;
};

struct run {
	enum side side;
	const char *path;
	const char *flaw;   /* a sentence, if much of its time has no whole stack */
	bool is_lossy;	    /* the flaw is so grave that the run cannot show a regression either */
	bool lacks_scripts; /* most of its time is in an interpreter, with no script to be seen */
	double samples;
	double weight;
	LIST_OF(struct run_cost) costs;
};

struct run_set {
	LIST_OF(const char *) functions;
	LIST_OF(const char *) plain_names; /* of each, without what tells it from a namesake */
	LIST_OF(struct run_node) nodes;
	LIST_OF(struct run) runs;
	size_t run_counts[SIDES];
	struct dictionary function_numbers; /* each index, plus one */
	struct table branches; /* nodes that do not follow their caller, by it and their function */
	size_t latest;	       /* the caller of the node that was last added */
	LIST_OF(uint32_t) on_path; /* how often each function is on the path to that one */
};

void run_set_init(struct run_set *set);
void run_set_deinit(struct run_set *set);

/* These find the index, or add it. */
size_t run_set_function(struct run_set *set, const char *name);
size_t run_set_callee(struct run_set *set, size_t caller, size_t function);

/* The first of `node` and its callers that is the outermost of its function; NULL at the root. */
static inline const struct run_node *run_set_outermost(const struct run_set *set, size_t node)
{
	while (!set->nodes.items[node].outermost)
		node = set->nodes.items[node].caller;
	return node == ROOT ? NULL : &set->nodes.items[node];
}

/* A new run without costs, valid until the next is added. */
struct run *run_set_add_run(struct run_set *set, enum side side);
void run_set_remove_run(struct run_set *set, size_t index);

/* The samples of all the runs of a side. */
double run_set_samples(const struct run_set *set, enum side side);

/* What a cost of the run weighs: as it is, or as a share of the run's total. */
static inline double run_cost_weight(const struct run *run, size_t cost, bool shares)
{
	return run->costs.items[cost].weight / (shares ? run->weight : 1);
}
