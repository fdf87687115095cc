/*
 * Finds a thread's state in the list that its runtime keeps, at a cost for each sample that does
 * not grow with the number of threads.
 */
#pragma once

#include "runtimes/runtime.h"

enum { MAX_THREAD_STATES = 1 << 17, TID_CANDIDATES = 2 };

/* A list of thread states in the target, newest first. */
struct state_list {
	struct runtime *runtime;
	uint64_t owner; /* the address of the interpreter that it belongs to */
	/* The state after `state`, or the first if that is 0. Returns 0 at the end. */
	uint64_t (*next)(const struct state_list *list, uint64_t state);
	/* Adds to the zeroed `tids` those that the state's thread may have. */
	void (*read_tids)(struct runtime *runtime, uint64_t state, int32_t tids[TID_CANDIDATES]);
	/* Whether thread `tid` is using the state, which may have been freed. */
	bool (*is_used_by)(struct runtime *runtime, uint64_t state, int32_t tid);
};

/*
 * The state in `list` that thread `tid` is using, or 0. Reads that fail here are no failure.
 * It visits at most `*budget` states, and subtracts those that it has visited. The lists of one
 * sample share a budget, since damaged memory can seem to hold hundreds of long ones.
 */
uint64_t thread_states_find(const struct state_list *list, int32_t tid, size_t *budget);

/* The tids that a pthread_t of the target stands for if glibc has made it, and if musl has. */
void pthread_read_tids(struct runtime *runtime, uint64_t pthread, int32_t tids[TID_CANDIDATES]);

/* Whether `tid` is one of those. */
bool pthread_has_tid(struct runtime *runtime, uint64_t pthread, int32_t tid);
