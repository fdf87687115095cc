#include "prof-dump/live.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "host/live_stack.h"
#include "host/permissions.h"
#include "host/task_probe.h"

enum { MAX_ATTEMPTS = 200 };

struct live_process {
	struct dump *dump;
	struct queue *queue;
	struct proc_maps maps;
	struct live_stack stack;
};

static void live_process_deinit(struct live_process *live)
{
	live_stack_deinit(&live->stack);
	proc_maps_deinit(&live->maps);
	queue_destroy(live->queue);
}

static void apply_mappings(struct live_process *live)
{
	for (struct observation *next; (next = queue_pop(live->queue, INT64_MAX)); free(next))
		process_model_apply(live->dump->model, next);
}

/* The same counters before and after prove that the thread lay still while it was read. */
static bool read_blocked(struct live_process *live, int32_t tid, struct observed_sample *seen)
{
	struct task_probe probe = { live_host(), live->maps.pid, tid, -1 };
	struct schedstat before;
	struct schedstat after;

	if (!task_probe_schedstat(&probe, &before) ||
	    !live_stack_read_blocked(&live->stack, &live->maps, tid, seen))
		return false;
	apply_mappings(live);
	dump_read_script(live->dump, tid, seen);
	return task_probe_schedstat(&probe, &after) && schedstat_equals(&before, &after);
}

static void dump_thread(struct live_process *live, int32_t tid)
{
	struct task_status status;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		struct observed_sample seen = { 0 };

		if (!procfs_read_status(live_host(), live->maps.pid, tid, &status) ||
		    status.is_exiting)
			return;
		if (read_blocked(live, tid, &seen)) {
			dump_add_thread(live->dump, tid, status.comm, &seen);
			return;
		}
		usleep(1000);
	}
	dump_add_thread(live->dump, tid, status.comm,
			&(struct observed_sample){ .gap = GAP_UNSAMPLED, .state = STATE_RUNNING });
}

struct error *dump_live_process(struct dump *dump, int32_t id)
{
	int32_t pid = (int32_t)procfs_read_field(live_host(), id, "Tgid");
	SCOPED(live_process) live = { dump, .maps = { .host = live_host(), .pid = pid } };
	SCOPED(id_list) tids = { 0 };

	if (pid <= 0)
		return error_advise(error_create("cannot dump process %d: no such process", id),
				    "Look its id up with ps or pgrep.");
	TRY(permission_check(pid, ACCESS_READ));
	live.maps.queue = live.queue = queue_create(QUEUE_LIMIT);
	dump_begin(dump, live_host(), pid, "live");
	dump->header.wall_origin = clock_read(CLOCK_REALTIME);
	procfs_list_threads(live_host(), pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		dump_thread(&live, tids.items[i]);
	return dump->threads.count ? NULL :
				     error_create("cannot dump process %d: it has exited", pid);
}
