/* Tells which thread a process means by a number, which may be of another namespace or a lie. */
#pragma once

#include "base/table.h"
#include "host/procfs.h"

struct thread_ids {
	struct host *host;
	int32_t pid;
	int32_t inner_pid; /* as the process knows itself */
	struct table known;
	size_t searches_left; /* how many threads may yet be looked up; the caller renews it */
};

void thread_ids_deinit(struct thread_ids *ids);

/* Whether the thread has been found before. */
bool thread_ids_knows(const struct thread_ids *ids, int32_t inner_tid);

/* The thread's id in the recorder's namespace, or 0. It is never that of another process's. */
int32_t thread_ids_find(struct thread_ids *ids, int32_t inner_tid);

/* Forgets the threads that have ended. */
void thread_ids_prune(struct thread_ids *ids);
