/* The processes of a profile, and which of them get a flame graph of their own. */
#pragma once

#include "profile/costs.h"

struct report_process {
	int32_t pid;
	bool shares_pid; /* with a process of another recording */
	bool has_graph;	 /* true for all of one pid or none, as they share the graph */
	struct cost cost;
};

/* The costliest first. */
struct processes {
	struct report_process *items;
	size_t count;
	size_t capacity;
};

/* The profile must keep PROFILE_PID. Samples without a pid are left out. */
void processes_init(struct processes *processes, const struct profile *profile);
void processes_deinit(struct processes *processes);
