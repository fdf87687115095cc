#include "process/tasks.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

/* A thread's last moments may be accounted for after its exit, and should still have its name. */
#define AFTERLIFE (500 * MILLISECOND)
/* News of an exit can be lost, so the kernel is asked about each thread this often. */
#define ROLL_CALL_INTERVAL (10 * SECOND)

struct jit_names *task_jit_names(const struct task *task, int64_t time)
{
	struct process *process = task->process;

	if (!process->jit)
		process->jit = jit_names_create(process->host, process->pid, task->tid);
	jit_names_update(process->jit, time);
	return process->jit;
}

static void forget_code(struct process *process)
{
	address_space_deinit(&process->space);
	jit_names_destroy(TAKE(process->jit));
}

static struct process *enter_process(struct task_table *table, int32_t pid)
{
	struct process *process = table_get(&table->processes, (uint32_t)pid);

	if (!process) {
		process = memory_allocate(1, sizeof(*process));
		process->host = table->host;
		process->pid = pid;
		table_put(&table->processes, (uint32_t)pid, process);
	}
	process->task_count++;
	return process;
}

static void destroy_task(struct task_table *table, struct task *task)
{
	struct process *process = task->process;

	free(task->last_frames.items);
	free(task);
	if (--process->task_count)
		return;
	table_remove(&table->processes, (uint32_t)process->pid);
	forget_code(process);
	free(process);
}

void task_table_deinit(struct task_table *table)
{
	TABLE_FOR_EACH(entry, &table->tasks)
		destroy_task(table, entry->pointer);
	table_deinit(&table->tasks);
	table_deinit(&table->processes);
}

struct task *task_table_find(const struct task_table *table, int32_t tid)
{
	return table_get(&table->tasks, (uint32_t)tid);
}

struct task *task_table_enter(struct task_table *table, const struct observation *observation)
{
	struct task *task = task_table_find(table, observation->tid);

	if (task && task->process->pid == observation->pid)
		return task;
	if (task) /* its id has been given to a thread of another process */
		destroy_task(table, task);
	task = memory_allocate(1, sizeof(*task));
	task->tid = observation->tid;
	task->process = enter_process(table, observation->pid);
	task->known_at = observation->time;
	table_put(&table->tasks, (uint32_t)task->tid, task);
	return task;
}

static void rename_task(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
	task->thread = NULL;
}

static void inherit(struct task_table *table, struct task *task, struct observed_parent parent)
{
	const struct task *creator = task_table_find(table, parent.tid);
	const struct process *original = table_get(&table->processes, (uint32_t)parent.pid);

	if (creator && creator != task)
		rename_task(task, creator->comm);
	if (original && original != task->process) {
		forget_code(task->process);
		address_space_copy(&task->process->space, &original->space);
	}
}

void task_table_apply(struct task_table *table, const struct observation *observation)
{
	struct task *task = task_table_enter(table, observation);

	task->has_ended = observation->type == OBSERVED_EXIT;
	task->known_at = observation->time;
	if (observation->type == OBSERVED_FORK)
		inherit(table, task, observation->parent);
	if (observation->type == OBSERVED_EXEC)
		forget_code(task->process);
	if (observation->type == OBSERVED_EXEC || observation->type == OBSERVED_COMM)
		rename_task(task, observation->comm);
}

static void call_roll(struct task *task)
{
	struct host *host = task->process->host;

	task->has_ended = host->thread_exists && !host->thread_exists(host, task->tid);
	/* The answer is of the present, which the observations may not have reached. */
	task->known_at = clock_now();
}

void task_table_prune(struct task_table *table, int64_t time)
{
	SCOPED(table) before = table->tasks;

	table->tasks = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before) {
		struct task *task = entry->pointer;

		if (!task->has_ended && time - task->known_at > ROLL_CALL_INTERVAL)
			call_roll(task);
		if (task->has_ended && time - task->known_at > AFTERLIFE)
			destroy_task(table, task);
		else
			table_put(&table->tasks, entry->key, task);
	}
}
