/*
 * A flame graph as a sorted list of stacks. No tree is built: a box is a run of neighbouring
 * stacks that begin alike, and running sums give its measures in two subtractions.
 */
#pragma once

#include "captions.h"
#include "profile/profile.h"

struct flame_options {
	const char *title;
	const char *base_path;
	const char *label_key;
	bool short_names;
	bool reverse;
	bool share;
	bool no_comm;
	bool by_pid;
	bool by_tid;
};

struct measures {
	uint64_t count;
	uint64_t weight;
	uint64_t blocked; /* the part of `weight` */
	uint64_t base;	  /* the weight in the profile that is compared with */
};

/* A distinct stack, as it is drawn. */
struct drawn_stack {
	uint32_t *captions; /* their indexes, from the first row on */
	uint32_t height;
	uint32_t shared; /* how many captions the stack before begins with too */
	struct measures measures;
};

struct graph {
	const struct flame_options *options;
	const struct profile *profile;
	const struct profile *base; /* or NULL */
	double base_scale;	    /* what its weights are multiplied by */
	struct captions captions;
	LIST_OF(struct drawn_stack) stacks;
	struct measures *sums; /* of the stacks before each, and lastly of all */
	struct arena arena;
};

/* Whether counts say anything that weights do not. An import of bytes has its amounts as both. */
static inline bool has_own_counts(const struct profile *profile)
{
	return profile->totals.samples != profile->totals.weight;
}

/* `base` may be NULL. The arguments must outlive the graph. */
void graph_init(struct graph *graph, const struct profile *profile, const struct profile *base,
		const struct flame_options *options);
void graph_deinit(struct graph *graph);

/* The sums of the stacks from `first` up to `end`. */
struct measures graph_measure(const struct graph *graph, size_t first, size_t end);

/* The weight that their width stands for: that of both profiles, if there are two. */
double graph_drawn_weight(const struct graph *graph, size_t first, size_t end);
