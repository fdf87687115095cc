/*
 * A profile together with each of its samples, thread by thread and in time order. Memory follows
 * the samples. Everything here belongs to the timeline, and is read-only to its users.
 */
#pragma once

#include "profile/profile.h"

struct timeline_sample {
	/* As prof-filter counts it. The sample stands for the time that led up to this moment. */
	int64_t time;
	uint64_t count;
	uint64_t weight;
	size_t stack;  /* its index in the profile; the stack has the state, labels and flags */
	uint64_t wait; /* the whole length of the single wait that it ends, or 0 */
};

/* The samples of a thread, or of a task. A thread that is renamed has two tracks. */
struct timeline_track {
	const struct thread *thread;
	const char *task;    /* the name of a goroutine or an asyncio task, or NULL */
	int64_t wall_origin; /* time 0 of its recording, in nanoseconds since the epoch; or 0 */
	LIST_OF(struct timeline_sample) samples;
};

struct timeline {
	struct profile *profile; /* with every enum profile_detail */
	LIST_OF(struct timeline_track)
	tracks;	       /* by recording, pid, tid and first sample; tasks last */
	bool timed;    /* there are samples, and all have their own times */
	int64_t start; /* of the earliest segment or sample */
	int64_t end;   /* of the latest */
};

/* Reads all of `inputs` into a zeroed timeline, which needs timeline_deinit() in any case. */
MUST_CHECK struct error *timeline_read(struct timeline *timeline, struct inputs *inputs);
void timeline_deinit(struct timeline *timeline);
