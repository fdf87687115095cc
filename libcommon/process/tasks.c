#include "process/tasks.h"

#include <stdio.h>
#include <stdlib.h>

struct jit_names *task_jit_names(const struct task *task, int64_t time)
{
	struct process *process = task->process;

	struct host *host = process->host;

	if (!process->jit)
		process->jit = jit_names_create(
			host->locate_perf_map ?
				host->locate_perf_map(host, process->pid, task->tid) :
				(struct perf_map_location){ .folder = -1 },
			NULL);
	jit_names_update(process->jit, time);
	return process->jit;
}

void task_add_jitdump(const struct task *task, const char *path, int64_t time)
{
	struct host *host = task->process->host;
	AUTO_FREE char *folder = text_format("%.*s", (int)(text_basename(path) - path), path);

	if (host->open_jitdump_folder)
		jit_names_add_dump(task_jit_names(task, time),
				   host->open_jitdump_folder(host, folder), path);
	else if (host->open_path)
		jit_names_add_dump(task_jit_names(task, time), host->open_path(task->tid, folder),
				   path);
}

void task_rename(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
	task->thread = NULL;
}

void process_forget_code(struct process *process)
{
	address_space_deinit(&process->space);
	jit_names_destroy(TAKE(process->jit));
	process_runtime_deinit(&process->runtime);
	free(TAKE(process->program));
	free(TAKE(process->details.command));
	process->title_due = 0;
	process->is_announced = false;
}

struct task *task_table_find(const struct task_table *table, int32_t tid)
{
	return table_get(&table->tasks, (uint32_t)tid);
}

struct process *task_table_find_process(const struct task_table *table, int32_t pid)
{
	return table_get(&table->processes, (uint32_t)pid);
}

static struct process *add_process(struct task_table *table, int32_t pid)
{
	struct process *process = memory_allocate(1, sizeof(*process));

	*process = (struct process){ .host = table->host,
				     .pid = pid,
				     .runtime = { .host = table->host, .pid = pid },
				     .descriptor = -1 };
	cpu_clock_reset(&process->clock);
	table_put(&table->processes, (uint32_t)pid, process);
	return process;
}

struct task *task_table_add(struct task_table *table, const struct observation *observation)
{
	struct process *process = task_table_find_process(table, observation->pid);
	struct task *task = memory_allocate(1, sizeof(*task));

	if (!process)
		process = add_process(table, observation->pid);
	*task = (struct task){ .tid = observation->tid,
			       .process = process,
			       .next = process->tasks,
			       .link = &process->tasks,
			       .known_at = observation->time,
			       .account.clock = &process->clock };
	if (task->next)
		task->next->link = &task->next;
	process->tasks = task;
	process->live_tasks++;
	table_put(&table->tasks, (uint32_t)task->tid, task);
	return task;
}

static void destroy_task(struct task_table *table, struct task *task)
{
	struct process *process = task->process;

	*task->link = task->next;
	if (task->next)
		task->next->link = task->link;
	account_deinit(&task->account);
	free(task->stack.frames.items);
	stitch_history_deinit(&task->stitches);
	free(task->waker);
	free(task);
	if (process->tasks)
		return;
	table_remove(&table->processes, (uint32_t)process->pid);
	process_forget_code(process);
	descriptor_close(&process->descriptor);
	free(process);
}

void task_table_remove(struct task_table *table, struct task *task)
{
	table_remove(&table->tasks, (uint32_t)task->tid);
	destroy_task(table, task);
}

void task_table_deinit(struct task_table *table)
{
	TABLE_FOR_EACH(entry, &table->tasks)
		destroy_task(table, entry->pointer);
	table_deinit(&table->tasks);
	table_deinit(&table->processes);
}

void task_table_inherit(struct task_table *table, struct task *task, struct observed_parent parent)
{
	const struct task *creator = task_table_find(table, parent.tid);
	const struct process *original = task_table_find_process(table, parent.pid);
	struct process *process = task->process;

	if (creator && creator != task) {
		task_rename(task, creator->comm);
		task->cgroup = creator->cgroup;
	}
	if (!original || original == process)
		return;
	process_forget_code(process);
	address_space_copy(&process->space, &original->space);
	process->program = original->program ? text_copy(original->program) : NULL;
	if (original->details.command)
		process->details.command = text_copy(original->details.command);
}
