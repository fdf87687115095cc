#include "prof-dump/live.h"

#include "host/live.h"
#include "host/permissions.h"
#include "prof-dump/locks.h"

/* The label for a state of ps(1), if that tells more than "blocked". */
static struct label label_state(char state)
{
	const char *word = state == 'T' ? "stopped" :
			   state == 't' ? TASK_STATE_TRACED :
			   state == 'D' ? "uninterruptible" :
					  NULL;

	return (struct label){ word ? "task_state" : NULL, word };
}

bool sample_if_blocked(struct dump *dump, struct dumped_thread *thread)
{
	struct task *task = dump_task(dump, thread);
	SCOPED(task_probe) probe;
	struct task_status status;
	struct schedstat before;
	struct schedstat after;

	task_probe_init(&probe, dump->host, dump->pid, thread->tid);
	if (!task_probe_schedstat(&probe, &before) ||
	    !procfs_read_status(dump->host, dump->pid, thread->tid, &status) || status.is_exiting)
		return true;
	task_rename(task, status.comm);

	AUTO_FREE struct observation *observation = capture_blocked(
		&dump->capture, task, (struct observed_sample){ 0 }, status.state == 'D');

	if (!observation)
		return false;

	struct lock_wait wait = find_lock_wait(dump, thread, &dump->capture.stack.call);

	/* The same counters before and after prove that it stayed off-CPU while it was read. */
	if (!task_probe_schedstat(&probe, &after) || !schedstat_equals(&before, &after))
		return false;
	thread->wait = wait;
	thread->state_label = label_state(status.state);
	dump_take_sample(dump, observation);
	return true;
}

static void add_threads(struct dump *dump)
{
	struct host *host = dump->host;
	bool is_nested = procfs_read_column(host, dump->pid, "NSpid", 1) != dump->pid;
	SCOPED(id_list) tids = { 0 };

	procfs_list_threads(host, dump->pid, &tids);
	for (const int32_t *tid = tids.items; tid < tids.items + tids.count; tid++)
		dump_add_thread(dump, *tid, is_nested ? procfs_inner_tid(host, *tid) : *tid);
}

struct error *dump_live_process(struct dump *dump, int32_t id)
{
	struct host *host = live_host();
	int32_t pid = (int32_t)procfs_read_field(host, id, "Tgid");
	SCOPED(thread_list) running = { 0 };
	struct task_status leader;

	if (pid <= 0 || !procfs_read_status(host, pid, pid, &leader))
		return error_advise(error_create("cannot dump process %d: no such process", id),
				    "Look its id up with ps or pgrep.");
	TRY(permission_check(pid, ACCESS_READ));
	dump_begin(dump, host, pid, "live");
	dump_describe_process(dump, procfs_live_thread(host, pid) ?: pid, leader.comm);
	add_threads(dump);
	for (size_t i = 0; i < dump->threads.count; i++)
		if (!sample_if_blocked(dump, dump->threads.items[i]))
			*PUSH(&running) = dump->threads.items[i];
	if (running.count && !sample_running_threads(dump, &running))
		TRY(sample_by_halting(dump, &running));
	if (!dump->info.pid)
		return error_create("cannot dump process %d: it has exited", pid);
	mark_deadlocks(dump, true);
	dump_name_threads(dump);
	return NULL;
}
