/*
 * Keeps the task table up to date for the polling source. New threads and processes are found by
 * asking those that have run, so a target that sleeps costs nothing here.
 */
#include "prof-record/sources/poll/source.h"

struct process *watch_list_at(const struct poller *poller, size_t index)
{
	struct process *process = task_table_find_process(poller->tasks, poller->pids.items[index]);

	return process && process->polled.is_listed ? process : NULL;
}

/* Returns NULL if the id is still that of a task that has ended, until the model has removed it. */
static struct task *add_thread(struct poller *poller, int32_t pid, int32_t tid, int64_t time)
{
	struct task *thread = task_table_find(poller->tasks, tid);

	if (thread && (thread->polled.phase != POLLED_NOT || thread->polled.read_at ||
		       thread->process->pid != pid))
		return NULL;
	if (!thread)
		thread = task_table_add(poller->tasks, pid, tid, time);
	thread->polled = (struct polled_task){ .phase = POLLED_ACTIVE, .read_at = time };
	task_probe_init(&thread->polled.probe, poller->host, pid, tid);

	struct process *process = thread->process;

	process->maps.is_stale = true; /* its stack may lie where something else did */
	if (!process->polled.is_listed) {
		process->polled = (struct polled_process){ .is_listed = true, .has_run = true };
		process->maps.queue = poller->queue;
		*PUSH(&poller->pids) = pid;
	}
	return thread;
}

void watch_list_attach(struct poller *poller, int32_t pid)
{
	bool is_held = poller->setup->targets->held;
	SCOPED(id_list) tids = { 0 };
	struct observed_process_clock clock;

	procfs_list_threads(poller->host, pid, &tids);
	if (!is_held)
		procfs_observe_mappings(poller->host, pid, host_now(poller->host), poller->queue);
	for (size_t i = 0; i < tids.count; i++) {
		int64_t now = host_now(poller->host);
		struct task *thread = add_thread(poller, pid, tids.items[i], now);

		if (!thread)
			continue;
		struct polled_task *polled = &thread->polled;

		task_probe_schedstat(&polled->probe, &polled->counters);
		procfs_read_status(poller->host, pid, thread->tid, &polled->status);
		watch_list_notice_exec(poller, thread->process, &polled->status, now);
		thread->process->polled.is_held = is_held;
		poll_report_clock(poller, thread, now, STATE_UNKNOWN, 0);
		queue_push(poller->queue, observation_of_name(OBSERVED_COMM, now, pid, thread->tid,
							      polled->status.comm));
		queue_push(poller->queue,
			   observation_of_state(OBSERVED_ATTACH, now, pid, thread->tid,
						polled->status.state == 'R' ? STATE_RUNNABLE :
									      STATE_BLOCKED));
	}
	if (procfs_read_clock(poller->host, pid, &clock))
		procfs_push_clock(poller->host, pid, &clock, poller->queue);
}

static struct task *add_newborn(struct poller *poller, int32_t pid, int32_t tid,
				struct observed_parent parent, int64_t time)
{
	struct task *thread = add_thread(poller, pid, tid, time);

	if (thread) {
		struct observation *fork = observation_create(OBSERVED_FORK, time, pid, tid);

		fork->parent = parent;
		queue_push(poller->queue, fork);
	}
	return thread;
}

bool watch_list_notice_exec(struct poller *poller, struct process *process,
			    const struct task_status *status, int64_t time)
{
	struct polled_process *polled = &process->polled;
	/* A leader that has ended comes back only when a thread that calls exec takes its id. */
	bool has_new_leader = status->is_leader && polled->leader_ended_at;
	bool has_new_image = polled->image && status->image != polled->image;
	bool has_executed = status->image && (has_new_leader || has_new_image);

	if (has_executed) {
		/* The old leader's end must come first, or it would be taken for the new one's. */
		int64_t earliest = MAX(polled->image_seen_at, polled->leader_ended_at);

		/* Date it as early as possible, for the new program may have set labels since. */
		polled->executed_at = MAX(earliest, poller->source.horizon);
		polled->leader_ended_at = 0;
		queue_push(poller->queue,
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

void watch_list_add_threads(struct poller *poller, struct process *process)
{
	AUTO_FREE char *folder = text_format("/proc/%d/task", process->pid);
	SCOPED(id_list) tids = { 0 };
	struct task_status leader;

	/* The folder has a link for each thread, and counting those is far cheaper than listing. */
	if (poller->host->examine_file(poller->host, folder).links == 2 + count_threads(process))
		return;
	procfs_list_threads(poller->host, process->pid, &tids);

	/* An exec ends all other threads, so it must be told before any that came after it. */
	int64_t now = host_now(poller->host);

	if (procfs_read_status(poller->host, process->pid, process->pid, &leader))
		watch_list_notice_exec(poller, process, &leader, now);

	int64_t time = MAX(poller->source.horizon, process->polled.executed_at + 1);

	for (size_t i = 0; i < tids.count; i++)
		add_newborn(poller, process->pid, tids.items[i],
			    (struct observed_parent){ process->pid, process->pid }, time);
}

void watch_list_add_children(struct poller *poller, const struct task *thread)
{
	struct observed_parent parent = { thread->process->pid, thread->tid };
	SCOPED(buffer) text = { 0 };
	SCOPED(id_list) pids = { 0 };

	procfs_read(poller->host, &text, "/proc/%d/task/%d/children", parent.pid, parent.tid);
	id_list_parse(&pids, buffer_text(&text));
	for (size_t i = 0; i < pids.count; i++) {
		int32_t pid = pids.items[i];
		struct task *child =
			pid == poller->host->own_pid ?
				NULL :
				add_newborn(poller, pid, pid, parent, poller->source.horizon);

		if (child) {
			child->process->polled.parent = parent.pid;
			child->process->polled.image = thread->process->polled.image;
		}
	}
}

void watch_list_prune(struct poller *poller)
{
	size_t kept = 0;

	for (size_t i = 0; i < poller->pids.count; i++) {
		struct process *process = watch_list_at(poller, i);

		if (process && (process->polled.is_listed = count_threads(process)))
			poller->pids.items[kept++] = process->pid;
	}
	poller->pids.count = kept;
}
