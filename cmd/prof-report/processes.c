#include "processes.h"

#include <stdlib.h>

#include "base/hash.h"

/* Each costs a reading of the whole stream. The rest are found in the graph of all processes. */
enum { MAX_GRAPHS = 24 };

static void add_stack(struct processes *processes, struct table *numbers, const struct stack *stack)
{
	const struct thread *thread = stack->thread;
	uint64_t key =
		hash_number(hash_text(thread->recording_id, thread->host), (uint64_t)thread->pid);

	if (!table_get_number(numbers, key)) {
		*PUSH(processes) =
			(struct process){ thread->comm, thread->host, .pid = thread->pid };
		table_put_number(numbers, key, processes->count);
	}
	struct process *process = &processes->items[table_get_number(numbers, key) - 1];
	cost_add(&process->cost, stack_cost(stack));
	/* Stacks are in order of first appearance, so the name after the last exec prevails. */
	if (thread->tid == thread->pid)
		process->name = thread->comm;
}

static int compare_processes(const void *first, const void *second)
{
	const struct process *left = first;
	const struct process *right = second;

	if (left->cost.weight != right->cost.weight)
		return left->cost.weight < right->cost.weight ? 1 : -1;
	return (left->pid > right->pid) - (left->pid < right->pid);
}

static void allot_graphs(struct processes *processes)
{
	SCOPED(table) firsts = { 0 }; /* the costliest process of each pid */

	for (size_t i = 0; i < processes->count; i++) {
		struct process *process = &processes->items[i];
		struct process *first = table_get(&firsts, (uint64_t)process->pid);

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
	SCOPED(table) numbers = { 0 };

	*processes = (struct processes){ 0 };
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (profile->stacks.items[i].thread->pid != UNKNOWN_ID)
			add_stack(processes, &numbers, &profile->stacks.items[i]);
	if (processes->count < 2)
		return;
	qsort(processes->items, processes->count, sizeof(*processes->items), compare_processes);
	allot_graphs(processes);
}

void processes_deinit(struct processes *processes)
{
	free(processes->items);
}
