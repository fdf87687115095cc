/* Charges each stack to the last of the program's own functions in it. */
#pragma once

#include "base/dictionary.h"
#include "profile/costs.h"
#include "profile/own_code.h"

/* What a function spends time in: itself, or a call that leaves the program's own code. */
struct activity {
	const struct function *callee; /* NULL for the function's own instructions */
	enum thread_state state;       /* STATE_UNKNOWN unless it waits */
	uint64_t weight;
};

struct culprit {
	/* For a stack without own code, its last function in user space. NULL if it has none. */
	const struct function *function;
	bool is_own;
	bool is_nameless; /* it stands for all of its module's functions that have no name */
	uint64_t weight;
	struct symbol hottest_line;
	uint64_t hottest_line_weight;
	LIST_OF(struct activity) activities; /* the heaviest first */
};

struct blame {
	const struct profile *profile;
	const struct own_code *own;
	bool is_of_tasks;
	LIST_OF(struct culprit *) culprits; /* the heaviest first */
	uint64_t weight;		    /* of them all */
	size_t idle_count;		    /* of the threads or tasks whose waits were left out */
	uint64_t idle_weight;
	struct dictionary known; /* the culprits */
	struct dictionary parts; /* their lines and activities */
	struct table verdicts;	 /* of `own`, by location and function */
};

/*
 * The profile needs PROFILE_TID, PROFILE_STATE and PROFILE_WAITS, and must outlive the blame.
 * Goroutines and asyncio tasks are taken apart from threads, since their number would drown those.
 *
 * Idle waits are left out, unless there is nothing else. A task is idle if one wait fills the
 * recording. A thread is idle if it hardly runs and waits in one place, or if it runs none of the
 * own code that others run, as a runtime's helpers do.
 */
void blame_init(struct blame *blame, const struct profile *profile, const struct own_code *own,
		bool is_of_tasks);
void blame_deinit(struct blame *blame);
