#include "prof-dump/live.h"

#include "host/live.h"
#include "host/permissions.h"
#include "prof-dump/blocked.h"
#include "prof-dump/halted.h"
#include "prof-dump/running.h"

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
	SCOPED(id_list) running = { 0 };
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
			*PUSH(&running) = dump->threads.items[i]->tid;
	if (running.count && !sample_running_threads(dump, &running))
		TRY(sample_by_halting(dump, &running));
	if (!dump->info.pid)
		return error_create("cannot dump process %d: it has exited", pid);
	mark_deadlocks(dump, cycle_is_lasting);
	dump_name_threads(dump);
	return NULL;
}
