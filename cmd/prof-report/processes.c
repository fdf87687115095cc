#include "processes.h"

#include <stdlib.h>

#include "base/dictionary.h"

/* Each costs a reading of the whole stream. The rest are found in the graph of all processes. */
enum { MAX_GRAPHS = 24 };

static void add_stack(struct processes *processes, struct dictionary *numbers,
		      const struct stack *stack)
{
	const struct thread *thread = stack->thread;
	/* The profile holds each host's name once. */
	union dictionary_value *known = DICTIONARY_AT(
		numbers, thread->recording_id, (uintptr_t)thread->host, (uint64_t)thread->pid);

	if (!known->number) {
		*PUSH(processes) = (struct report_process){ .pid = thread->pid };
		known->number = processes->count;
	}
	cost_add(&processes->items[known->number - 1].cost, stack_cost(stack));
}

static int compare_processes(const void *first, const void *second)
{
	const struct report_process *left = first;
	const struct report_process *right = second;

	return COMPARE(right->cost.weight, left->cost.weight) ?: COMPARE(left->pid, right->pid);
}

static void allot_graphs(struct processes *processes)
{
	SCOPED(table) firsts = { 0 }; /* the costliest process of each pid */

	for (size_t i = 0; i < processes->count; i++) {
		struct report_process *process = &processes->items[i];
		struct report_process *first = table_get(&firsts, (uint64_t)process->pid);

		if (first) {
			first->shares_pid = process->shares_pid = true;
			process->has_graph = first->has_graph;
		} else {
			process->has_graph = firsts.count < MAX_GRAPHS;
			table_put(&firsts, (uint64_t)process->pid, process);
		}
	}
}

void processes_init(struct processes *processes, const struct profile *profile)
{
	SCOPED(dictionary) numbers = { 0 };

	*processes = (struct processes){ 0 };
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (profile->stacks.items[i].thread->pid != UNKNOWN_ID)
			add_stack(processes, &numbers, &profile->stacks.items[i]);
	if (processes->count < 2)
		return;
	SORT_LIST(processes, compare_processes);
	allot_graphs(processes);
}

void processes_deinit(struct processes *processes)
{
	free(processes->items);
}
