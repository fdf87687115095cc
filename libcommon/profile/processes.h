/* Finds the process of each sample, from the stream's process records. Private to this folder. */
#pragma once

#include "base/dictionary.h"
#include "profile/profile.h"

/* A zeroed index is empty. What it returns belongs to the catalog that it is given. */
struct process_index {
	struct dictionary latest; /* the newest process that has had each pid of each recording */
};

void process_index_deinit(struct process_index *index);

void process_index_add(struct process_index *index, struct catalog *catalog,
		       const struct process_info *info);

/* The process that `thread` belonged to at `time`, which counts from the epoch. */
const struct profile_process *process_index_find(struct process_index *index,
						 struct catalog *catalog,
						 const struct thread *thread, int64_t time);
