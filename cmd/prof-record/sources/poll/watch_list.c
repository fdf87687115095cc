#include "prof-record/sources/poll/watch_list.h"

#include <stdlib.h>

struct process *watch_list_at(const struct watch_list *list, size_t index)
{
	struct process *process = task_table_find_process(list->tasks, list->pids.items[index]);

	return process && process->polled.is_listed ? process : NULL;
}

/* Returns NULL if the id is still that of a task that has ended, until the model has removed it. */
static struct task *add_thread(struct watch_list *list, int32_t pid, int32_t tid, int64_t time)
{
	struct task *thread = task_table_find(list->tasks, tid);

	if (thread && (thread->polled.phase != POLLED_NOT || thread->polled.read_at ||
		       thread->process->pid != pid))
		return NULL;
	if (!thread)
		thread = task_table_add(list->tasks, pid, tid, time);
	thread->polled = (struct polled_task){ .phase = POLLED_ACTIVE, .read_at = time };
	task_probe_init(&thread->polled.probe, list->host, pid, tid);

	struct process *process = thread->process;

	process->maps.is_stale = true; /* its stack may lie where something else did */
	if (!process->polled.is_listed) {
		process->polled = (struct polled_process){ .is_listed = true, .has_run = true };
		process->maps.queue = list->queue;
		*PUSH(&list->pids) = pid;
	}
	return thread;
}

void watch_list_report_clock(const struct watch_list *list, struct task *thread, int64_t time,
			     struct observed_thread_clock clock)
{
	struct observation *observation =
		observation_create(OBSERVED_THREAD_CLOCK, time, thread->process->pid, thread->tid);

	clock.ran = thread->polled.counters.ran;
	clock.waited = thread->polled.counters.waited;
	clock.turns = thread->polled.counters.turns;
	clock.system_time = thread->polled.status.system_time;
	observation->thread_clock = clock;
	queue_push(list->queue, observation);
	thread->polled.read_at = time;
}

void watch_list_attach(struct watch_list *list, int32_t pid, bool is_held)
{
	SCOPED(id_list) tids = { 0 };
	struct observed_process_clock clock;

	procfs_list_threads(list->host, pid, &tids);
	if (!is_held)
		procfs_observe_mappings(list->host, pid, host_now(list->host), list->queue);
	for (size_t i = 0; i < tids.count; i++) {
		int64_t now = host_now(list->host);
		struct task *thread = add_thread(list, pid, tids.items[i], now);

		if (!thread)
			continue;
		struct polled_task *polled = &thread->polled;

		task_probe_schedstat(&polled->probe, &polled->counters);
		procfs_read_status(list->host, pid, thread->tid, &polled->status);
		watch_list_notice_exec(list, thread->process, &polled->status, now, now);
		thread->process->polled.is_held = is_held;
		watch_list_report_clock(list, thread, now, (struct observed_thread_clock){ 0 });
		queue_push(list->queue, observation_of_name(OBSERVED_COMM, now, pid, thread->tid,
							    polled->status.comm));
		queue_push(list->queue,
			   observation_of_state(OBSERVED_ATTACH, now, pid, thread->tid,
						polled->status.state == 'R' ? STATE_RUNNABLE :
									      STATE_BLOCKED));
	}
	if (procfs_read_clock(list->host, pid, &clock))
		procfs_push_clock(list->host, pid, &clock, list->queue);
}

static struct task *add_newborn(struct watch_list *list, int32_t pid, int32_t tid,
				struct observed_parent parent, int64_t time)
{
	struct task *thread = add_thread(list, pid, tid, time);

	if (thread) {
		struct observation *fork = observation_create(OBSERVED_FORK, time, pid, tid);

		fork->parent = parent;
		queue_push(list->queue, fork);
	}
	return thread;
}

bool watch_list_notice_exec(struct watch_list *list, struct process *process,
			    const struct task_status *status, int64_t time, int64_t horizon)
{
	struct polled_process *polled = &process->polled;
	/* A leader that has ended comes back only when a thread that calls exec takes its id. */
	bool has_new_leader = status->is_leader && polled->leader_ended_at;
	bool has_new_image = polled->image && status->image != polled->image;
	bool has_executed = status->image && (has_new_leader || has_new_image);

	if (has_executed) {
		/* The old leader's end must come first, or it would be taken for the new one's. */
		int64_t earliest = MAX(polled->image_seen_at, polled->leader_ended_at);

		/* As early as it can have been, for the new program may have set labels already. */
		polled->executed_at = MAX(earliest, horizon);
		polled->leader_ended_at = 0;
		queue_push(list->queue,
			   observation_of_name(OBSERVED_EXEC, polled->executed_at, process->pid,
					       process->pid, status->comm));
		proc_maps_deinit(&process->maps);
	}
	polled->image = status->image ? status->image : polled->image;
	polled->image_seen_at = time;
	return has_executed;
}

static int64_t count_threads(const struct process *process)
{
	int64_t count = 0;

	for (const struct task *thread = process->tasks; thread; thread = thread->next)
		count += thread->polled.phase != POLLED_NOT;
	return count;
}

void watch_list_add_threads(struct watch_list *list, struct process *process, int64_t time)
{
	AUTO_FREE char *folder = text_format("/proc/%d/task", process->pid);
	SCOPED(id_list) tids = { 0 };
	struct task_status leader;

	/* The folder has a link for each thread, and counting those is far cheaper than listing. */
	if (list->host->examine_file(list->host, folder).links == 2 + count_threads(process))
		return;
	procfs_list_threads(list->host, process->pid, &tids);

	/* An exec ends all other threads, so it must be told before any that came after it. */
	int64_t now = host_now(list->host);

	if (procfs_read_status(list->host, process->pid, process->pid, &leader))
		watch_list_notice_exec(list, process, &leader, now, time);
	time = MAX(time, process->polled.executed_at + 1);
	for (size_t i = 0; i < tids.count; i++)
		add_newborn(list, process->pid, tids.items[i],
			    (struct observed_parent){ process->pid, process->pid }, time);
}

void watch_list_add_children(struct watch_list *list, const struct task *thread, int64_t time)
{
	struct observed_parent parent = { thread->process->pid, thread->tid };
	AUTO_FREE char *path = text_format("/proc/%d/task/%d/children", parent.pid, parent.tid);
	SCOPED(id_list) pids = { 0 };

	procfs_read_ids(list->host, path, &pids);
	for (size_t i = 0; i < pids.count; i++) {
		int32_t pid = pids.items[i];
		struct task *child = pid == list->host->own_pid ?
					     NULL :
					     add_newborn(list, pid, pid, parent, time);

		if (child) {
			child->process->polled.parent = parent.pid;
			child->process->polled.image = thread->process->polled.image;
		}
	}
}

void watch_list_prune(struct watch_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->pids.count; i++) {
		struct process *process = watch_list_at(list, i);

		if (process && (process->polled.is_listed = count_threads(process)))
			list->pids.items[kept++] = process->pid;
	}
	list->pids.count = kept;
}
