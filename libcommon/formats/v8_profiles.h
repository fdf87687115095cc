/*
 * V8's CPU profiles as they were saved: the one of a .cpuprofile, or those in a trace of Chrome,
 * where each comes in chunks. A profile is a tree of calls, and a list of its nodes as samples.
 */
#pragma once

#include "formats/json.h"
#include "formats/json_frames.h"

struct v8_node {
	uint32_t id;
	uint32_t hits;
	struct json_frame *function;
	/* For whoever reads the samples. */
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
	struct buffer steps;   /* the time to each from the one before; see v8_read_step() */
	size_t sample_count;
	size_t step_count;
};

struct v8_profiles {
	LIST_OF(struct v8_profile) list;
	struct json_frames frames;
	struct dictionary thread_names; /* by pid and tid */
	struct v8_parser *parser;
};

/* Readies `profiles`, which must be zeroed, to be filled by json_read(). */
struct json_schema v8_profiles_schema(struct v8_profiles *profiles);

/* To be called after that. The list is empty if the document had no such profile. */
void v8_profiles_finish(struct v8_profiles *profiles);

void v8_profiles_deinit(struct v8_profiles *profiles);

/* In nanoseconds. V8's clock can run backwards. */
int64_t v8_read_step(struct cursor *steps);
