/* The threads of each process, in groups that have been seen doing the same. */
#pragma once

#include "base/dictionary.h"
#include "stream/catalog.h"
#include "stream/event.h"

/* What some threads have in common. */
struct stack_group {
	const char *frames; /* as text, a line for each function */
	enum thread_state state;
	const char *syscall;
	const struct label_set *labels;
	uint64_t samples;
	bool is_of_tasks; /* then each of `threads` has the name of a task */
	LIST_OF(const struct thread *) threads;
};

struct process_groups {
	int32_t pid;
	const char *command; /* or NULL */
	LIST_OF(struct stack_group *) groups;
	struct table threads; /* by tid */
};

/* All is in the order of its first sample. A zeroed one is empty. */
struct stack_groups {
	LIST_OF(struct process_groups *) processes;

	struct catalog catalog;
	struct dictionary processes_by_id;
	struct dictionary stack_texts;
	struct dictionary groups_by_content;
	struct dictionary members; /* pairs of a group and a thread */
	struct dictionary groups_by_sample;
};

void stack_groups_deinit(struct stack_groups *all);

/* Takes in what a SAMPLE or a PROCESS tells. */
void stack_groups_add(struct stack_groups *all, const struct event *event);
