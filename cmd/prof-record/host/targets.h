/* Which processes to record. The recorder itself is never among them. */
#pragma once

#include "base/table.h"
#include "host/procfs.h"
#include "prof-record/options.h"

/* Set `host`, and zero the rest. */
struct targets {
	struct host *host;
	struct id_list pids; /* distinct, and at least one; their descendants are recorded too */
	size_t required;     /* the first so many were given by number: none may be left out */
	bool held;	     /* the one process is a command that waits to be executed */
};

/* Finds the processes that -p and -n name at this moment. */
MUST_CHECK struct error *targets_find(const struct record_options *options,
				      struct targets *targets);

/* Keeps those that were given by number, and looks the names up again. */
MUST_CHECK struct error *targets_find_again(const struct record_options *options,
					    struct targets *targets);

/* Forgets those that have ended. Returns whether targets_find_again() could ever find any. */
bool targets_may_return(const struct record_options *options, struct targets *targets);

/*
 * Calls `attach` for each target and each descendant, and does all that `passes` times. A process
 * for which it fails with EACCES is left out with a notice, unless it is required.
 */
MUST_CHECK struct error *targets_attach(const struct targets *targets, int passes,
					struct error *(*attach)(void *context, int32_t pid),
					void *context);

/*
 * Appends the descendants of `pids` that are not among them, each after its parent. `listed` starts
 * empty, and keeps the processes that existed at the last call: none of those can have become one.
 */
void targets_add_new_descendants(struct host *host, struct id_list *pids, struct table *listed);
