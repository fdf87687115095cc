#include "prof-record/sources/poll/watch_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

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
	proc_maps_deinit(&process->maps);
	script_reader_deinit(&process->reader);
	free(process);
}

void watch_list_deinit(struct watch_list *list)
{
	for (size_t i = 0; i < list->processes.count; i++)
		destroy_process(list->processes.items[i]);
	free(list->processes.items);
	table_deinit(&list->by_pid);
	table_deinit(&list->by_tid);
}

static struct watched_process *add_process(struct watch_list *list, int32_t pid, int32_t parent)
{
	struct watched_process *process = memory_allocate(1, sizeof(*process));

	*process = (struct watched_process){ .pid = pid,
					     .parent = parent,
					     .maps = { .pid = pid, .lane = list->lane },
					     .has_run = true };
	script_reader_init(&process->reader, pid, list->language);
	*PUSH(&list->processes) = process;
	table_put(&list->by_pid, (uint32_t)pid, process);
	return process;
}

static struct watched_thread *add_thread(struct watch_list *list, struct watched_process *process,
					 int32_t tid, int64_t time)
{
	struct watched_thread *thread = memory_allocate(1, sizeof(*thread));

	task_probe_init(&thread->probe, process->pid, tid);
	thread->process = process;
	thread->read_at = thread->reported_at = time;
	*PUSH(&process->threads) = thread;
	table_put(&list->by_tid, (uint32_t)tid, thread);
	process->maps.is_stale = true; /* its stack may lie where something else did */
	return thread;
}

struct watched_process *watch_list_attach(struct watch_list *list, int32_t pid)
{
	struct watched_process *process = add_process(list, pid, 0);
	SCOPED(id_list) tids = { 0 };

	procfs_list_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		int64_t now = clock_now();
		struct watched_thread *thread = add_thread(list, process, tids.items[i], now);

		task_probe_schedstat(&thread->probe, &thread->reported);
		procfs_read_status(pid, tids.items[i], &thread->status);
		watch_list_notice_exec(list, process, &thread->status, now, now);
		thread->sampled_until = thread->reported.ran;
		thread->system_time_shown = thread->status.system_time;
		lane_push(list->lane, observation_of_name(OBSERVED_COMM, now, pid, tids.items[i],
							  thread->status.comm));
		lane_push(list->lane,
			  observation_of_state(OBSERVED_ATTACH, now, pid, tids.items[i],
					       thread->status.state == 'R' ? STATE_RUNNABLE :
									     STATE_BLOCKED));
	}
	if (procfs_read_clock(pid, &process->clock))
		procfs_push_clock(pid, &process->clock, list->lane);
	return process;
}

static void add_newborn(struct watch_list *list, struct watched_process *process, int32_t tid,
			struct observed_parent parent, int64_t time)
{
	struct observation *fork = observation_create(OBSERVED_FORK, time, process->pid, tid);

	fork->parent = parent;
	lane_push(list->lane, fork);
	add_thread(list, process, tid, time);
}

bool watch_list_notice_exec(struct watch_list *list, struct watched_process *process,
			    const struct task_status *status, int64_t time, int64_t horizon)
{
	/* A leader that has ended comes back only when a thread that calls exec takes its id. */
	bool has_new_leader = status->is_leader && process->leader_ended_at;
	bool has_new_image = process->image && status->image != process->image;
	bool has_executed = status->image && (has_new_leader || has_new_image);

	if (has_executed) {
		/* The old leader's end must come first, or it would be taken for the new one's. */
		int64_t earliest = GREATER(process->image_seen_at, process->leader_ended_at);

		/* As early as it can have been, for the new program may have set labels already. */
		process->executed_at = GREATER(earliest, horizon);
		process->leader_ended_at = 0;
		proc_maps_deinit(&process->maps);
		script_reader_deinit(&process->reader);
		lane_push(list->lane,
			  observation_of_name(OBSERVED_EXEC, process->executed_at, process->pid,
					      process->pid, status->comm));
	}
	process->image = status->image ? status->image : process->image;
	process->image_seen_at = time;
	return has_executed;
}

/* The folder has a link for each thread, and counting those is far cheaper than listing them. */
static bool has_as_many_threads_as_known(const struct watched_process *process)
{
	char path[32];
	struct stat folder;

	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	return stat(path, &folder) == 0 && folder.st_nlink == 2 + process->threads.count;
}

void watch_list_add_threads(struct watch_list *list, struct watched_process *process, int64_t time)
{
	SCOPED(id_list) tids = { 0 };
	struct task_status leader;

	if (has_as_many_threads_as_known(process))
		return;
	procfs_list_threads(process->pid, &tids);

	/* An exec ends all other threads, so it must be told before any that came after it. */
	int64_t now = clock_now();

	if (procfs_read_status(process->pid, process->pid, &leader))
		watch_list_notice_exec(list, process, &leader, now, time);
	time = GREATER(time, process->executed_at + 1);
	for (size_t i = 0; i < tids.count; i++)
		if (!table_get(&list->by_tid, (uint32_t)tids.items[i]))
			add_newborn(list, process, tids.items[i],
				    (struct observed_parent){ process->pid, process->pid }, time);
}

void watch_list_add_children(struct watch_list *list, const struct watched_thread *thread,
			     int64_t time)
{
	struct observed_parent parent = { thread->probe.pid, thread->probe.tid };
	AUTO_FREE char *path = text_format("/proc/%d/task/%d/children", parent.pid, parent.tid);
	SCOPED(id_list) pids = { 0 };

	procfs_read_ids(path, &pids);
	for (size_t i = 0; i < pids.count; i++) {
		int32_t pid = pids.items[i];

		if (table_get(&list->by_pid, (uint32_t)pid) || pid == getpid())
			continue;
		struct watched_process *child = add_process(list, pid, parent.pid);

		child->image = thread->process->image;
		add_newborn(list, child, pid, parent, time);
	}
}

void watch_list_prune_threads(struct watch_list *list, struct watched_process *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->threads.count; i++) {
		struct watched_thread *thread = process->threads.items[i];

		if (thread->phase != THREAD_GONE) {
			process->threads.items[kept++] = thread;
			continue;
		}
		table_remove(&list->by_tid, (uint32_t)thread->probe.tid);
		destroy_thread(thread);
	}
	process->threads.count = kept;
}

void watch_list_prune_processes(struct watch_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->processes.count; i++) {
		struct watched_process *process = list->processes.items[i];

		if (process->threads.count) {
			list->processes.items[kept++] = process;
			continue;
		}
		table_remove(&list->by_pid, (uint32_t)process->pid);
		destroy_process(process);
	}
	list->processes.count = kept;
}
