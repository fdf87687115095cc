/* The cgroups that perf events know: those of the hierarchy that has their controller. */
#pragma once

#include "host/procfs.h"

/* `path` is a folder of that hierarchy, or a cgroup as /proc/PID/cgroup spells it. */
MUST_CHECK struct error *cgroups_open(const char *path, int *descriptor);

/* Appends the processes of that cgroup, and of those below it. */
void cgroups_list_processes(struct tape *tape, int descriptor, struct id_list *pids);

/* The path of the cgroup with that id, or NULL. It is valid until the next call. */
const char *cgroups_find(uint64_t id);
