#include "prof-record/host/refresh.h"

static void describe(struct process *process, struct queue *queue)
{
	struct host *host = process->host;
	SCOPED(id_list) tids = { 0 };

	process->described_at = host_now(host);
	procfs_observe_mappings(host, process->pid, process->described_at, queue);
	procfs_list_threads(host, process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		procfs_observe_thread(host, process->pid, tids.items[i], process->described_at,
				      queue);
}

bool refresh_is_done(struct task_table *tasks, const struct observation *sample, int64_t lost_until,
		     struct queue *queue)
{
	struct process *process = task_table_find_process(tasks, sample->pid);

	if (!process && !task_table_find(tasks, sample->tid))
		process = task_table_add(tasks, sample->pid, sample->tid, sample->time)->process;
	if (process && process->described_at < lost_until)
		describe(process, queue);
	return process && sample->time > process->described_at;
}
