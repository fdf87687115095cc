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

void targets_deinit(struct targets *targets);

/* Finds the processes that -p and -n name at this moment. */
MUST_CHECK struct error *targets_find(const struct record_options *options,
				      struct targets *targets);

/* Finds them anew: those that `earlier` has by number, and those that have the names now. */
MUST_CHECK struct error *targets_find_again(const struct record_options *options,
					    const struct targets *earlier, struct targets *targets);

/* Forgets those that have ended. Returns whether targets_find_again() could ever find any. */
bool targets_may_return(const struct record_options *options, struct targets *targets);

/*
 * Calls `attach` for each target and each descendant, and does all that `passes` times. A process
 * for which it fails with EACCES is left out with a notice, unless it is required.
 */
MUST_CHECK struct error *targets_attach(const struct targets *targets, int passes,
					struct error *(*attach)(void *context, int32_t pid),
					void *context);

/* Appends the descendants of `pids` that are not among them, each after its parent. */
void targets_add_descendants(struct host *host, struct id_list *pids);

/*
 * The same, for a caller that asks again and again. `listed` starts empty and keeps the processes
 * that existed at the last call, since none of those can have become a descendant.
 */
void targets_add_new_descendants(struct host *host, struct id_list *pids, struct table *listed);
