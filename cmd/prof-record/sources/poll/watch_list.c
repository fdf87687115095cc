#include "prof-record/sources/poll/watch_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void destroy_thread(struct watched_thread *thread)
{
	task_probe_deinit(&thread->probe);
	free(thread);
}

static void destroy_process(struct watched_process *process)
{
	for (size_t i = 0; i < process->threads.count; i++)
		destroy_thread(process->threads.items[i]);
	free(process->threads.items);
	proc_maps_deinit(&process->layout);
	free(process);
}

void census_deinit(struct census *census)
{
	for (size_t i = 0; i < census->processes.count; i++)
		destroy_process(census->processes.items[i]);
	free(census->processes.items);
	table_deinit(&census->by_pid);
	table_deinit(&census->by_tid);
}

struct watched_process *census_add_process(struct census *census, int32_t pid, int64_t since)
{
	struct watched_process *process = table_get(&census->by_pid, (uint32_t)pid);

	if (process || pid == getpid())
		return process;
	process = memory_allocate(1, sizeof(*process));
	process->pid = pid;
	process->layout = (struct proc_maps){ .pid = pid, .lane = census->describes_to };
	process->is_old = !since;
	process->has_stirred = true;
	*PUSH(&census->processes) = process;
	table_put(&census->by_pid, (uint32_t)pid, process);
	census_add_threads(census, process, since);
	return process;
}

/* The folder has a link for each thread, and counting those is far cheaper than listing them. */
static bool has_as_many_threads_as_known(const struct watched_process *process)
{
	char path[32];
	struct stat folder;

	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	return stat(path, &folder) == 0 && folder.st_nlink == 2 + process->threads.count;
}

void census_add_threads(struct census *census, struct watched_process *process, int64_t since)
{
	SCOPED(id_list) tids = { 0 };

	if (!has_as_many_threads_as_known(process))
		procfs_list_threads(process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (table_get(&census->by_tid, (uint32_t)tids.items[i]))
			continue;

		struct watched_thread *thread = memory_allocate(1, sizeof(*thread));
		task_probe_init(&thread->probe, process->pid, tids.items[i]);
		thread->process = process;
		thread->phase = since ? THREAD_ACTIVE : THREAD_OLD;
		thread->account =
			(struct time_account){ .period = census->period, .read_at = since };
		*PUSH(&process->threads) = thread;
		table_put(&census->by_tid, (uint32_t)tids.items[i], thread);
		/* Its stack may lie where something else did. */
		process->layout.is_stale = true;
	}
}

void census_add_children(struct census *census, const struct watched_thread *thread, int64_t since)
{
	SCOPED(id_list) pids = { 0 };

	task_probe_children(&thread->probe, &pids);
	for (size_t i = 0; i < pids.count; i++)
		census_add_process(census, pids.items[i], since);
}

void census_prune_threads(struct census *census, struct watched_process *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->threads.count; i++) {
		struct watched_thread *thread = process->threads.items[i];

		if (thread->phase != THREAD_GONE) {
			process->threads.items[kept++] = thread;
			continue;
		}
		table_remove(&census->by_tid, (uint32_t)thread->probe.tid);
		destroy_thread(thread);
	}
	process->threads.count = kept;
}

static bool has_ended(const struct watched_process *process)
{
	for (size_t i = 0; i < process->threads.count; i++)
		if (process->threads.items[i]->phase < THREAD_ZOMBIE)
			return false;
	return true;
}

/* A parent that is reaping a child has its time a moment before the child has gone. */
static void bequeath(const struct census *census, struct watched_process *process)
{
	struct watched_process *parent = table_get(&census->by_pid, (uint32_t)process->parent);
	int64_t counted = process->own.counted + process->children.counted;

	if (!parent)
		return;
	parent->children.counted += counted - process->bequeathed;
	process->bequeathed = counted;
}

void census_prune_processes(struct census *census)
{
	struct watched_process **processes = census->processes.items;
	size_t kept = 0;

	/* Children first, for their parents may have gone too. */
	for (size_t i = census->processes.count; i--;)
		if (has_ended(processes[i]))
			bequeath(census, processes[i]);
	for (size_t i = 0; i < census->processes.count; i++) {
		if (processes[i]->threads.count) {
			processes[kept++] = processes[i];
			continue;
		}
		table_remove(&census->by_pid, (uint32_t)processes[i]->pid);
		destroy_process(processes[i]);
	}
	census->processes.count = kept;
}
