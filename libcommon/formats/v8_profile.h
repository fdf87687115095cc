/*
 * A CPU profile of V8 is a tree of calls, and a list of its nodes as samples. A walk weighs and
 * stacks those as speedscope does it.
 */
#pragma once

#include "formats/importer.h"
#include "formats/json_frames.h"

struct v8_node {
	uint32_t id;
	uint32_t hits;
	struct json_frame *function;
	/* The rest is set once the whole profile is there. */
	struct v8_node *parent;
	const struct frame *frame; /* NULL for V8's root, which is no function */
	uint32_t depth;		   /* at which it was last on a stack; or 0 */
	enum { V8_FUNCTION, V8_IDLE, V8_STACKLESS } role;
};

/* A node may name its children, or its parent. */
struct v8_call {
	uint32_t caller;
	uint32_t callee;
};

struct v8_profile {
	int32_t pid;  /* or UNKNOWN_ID */
	int32_t tid;  /* likewise */
	double start; /* in microseconds */
	LIST_OF(struct v8_node) nodes;
	LIST_OF(struct v8_call) calls;
	struct buffer samples; /* the ids of nodes, as varints */
	struct buffer steps;   /* the time to each from the one before; see v8_profile_add_step() */
	size_t sample_count;
	size_t step_count;
};

struct v8_walk {
	struct importer *importer;
	struct v8_profile *profile;
	size_t next_node; /* if it has only counts of hits */
	struct cursor samples;
	struct cursor steps;
	int64_t clock; /* what V8 gave as the time of the next sample */
	int64_t time;  /* when the one before ended */

	/* Of the run at hand, whose samples all have one node. */
	size_t left_in_run;
	int64_t run_end;
	size_t depth;
	unsigned flags;
	bool is_idle;
	const struct v8_node *path[MAX_STACK_DEPTH]; /* the node of each of the importer's frames */
};

void v8_profile_deinit(struct v8_profile *profile);

/* Adds the time from the sample before to the next. */
void v8_profile_add_step(struct v8_profile *profile, double microseconds);

void v8_profile_append(struct v8_profile *profile, const struct v8_profile *chunk);

/* The usual time between two samples, from the first few. */
uint64_t v8_profile_period(const struct v8_profile *profile);

/* The profile must be whole, and all frames of its document must have been added. */
MUST_CHECK struct error *v8_walk_begin(struct v8_walk *walk, struct importer *importer,
				       struct v8_profile *profile, struct json_frames *frames);

/* As import_format.read_sample. */
MUST_CHECK struct error *v8_walk_read_sample(struct v8_walk *walk, bool *found);
