/* Opens perf events on the targets, and describes what was there before them. */
#include <errno.h>

#include "host/cgroups.h"
#include "host/permissions.h"
#include "prof-record/sources/perf/source.h"

/*
 * Threads that appear during one pass are found by the next. Where that never ends, the late ones
 * descend from threads that have events by then, and inherit them.
 */
enum { PASSES = 3 };

/* Whatever is read from /proc is dated before the events were opened, so no change is missed. */
static struct error *attach_thread(struct perf_source *perf, int32_t pid, int32_t tid)
{
	struct queue *queue = perf->setup->queue;
	int64_t before = host_now(perf->host);
	AUTO(error) error = perf->plan.is_wide ? NULL : perf_events_add_thread(perf, tid);

	if (error && is_denial(error->code))
		return permission_explain_process(pid, ACCESS_SAMPLE);
	if (error && error->code != ESRCH)
		return error_wrap(TAKE(error), "cannot record process %d", pid);

	enum thread_state state = procfs_observe_thread(perf->host, pid, tid, before, queue);

	queue_push(queue, observation_of_state(OBSERVED_ATTACH, before, pid, tid,
					       perf->is_held ? STATE_UNKNOWN : state));
	if (state == STATE_UNKNOWN)
		queue_push(queue,
			   observation_create(OBSERVED_EXIT, host_now(perf->host), pid, tid));
	return NULL;
}

static struct error *attach_new_threads(struct perf_source *perf, int32_t pid)
{
	SCOPED(id_list) tids = { 0 };

	procfs_list_threads(perf->host, pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (!table_get_number(&perf->attached, (uint64_t)tids.items[i]))
			TRY(attach_thread(perf, pid, tids.items[i]));
	return NULL;
}

static struct error *attach_process(void *context, int32_t pid)
{
	struct perf_source *perf = context;
	bool is_new = !table_get_number(&perf->attached, (uint64_t)pid);
	int64_t before = host_now(perf->host);

	TRY(attach_new_threads(perf, pid));
	if (is_new && !perf->is_held)
		procfs_observe_mappings(perf->host, pid, before, perf->setup->queue);
	perf_records_copy_out(perf, host_now(perf->host));
	return NULL;
}

static struct error *attach_machine(struct perf_source *perf)
{
	struct host *host = perf->host;
	SCOPED(id_list) pids = { 0 };
	int64_t before = host_now(host);

	TRY(perf_events_add_cpus(perf));
	if (perf->setup->options->cgroup)
		cgroups_list_processes(host->tape, perf->cgroup, &pids);
	else
		procfs_list_processes(host, &pids);

	/* Samples are coming already, so the mappings are dated before the first of them. */
	for (size_t i = 0; i < pids.count; i++)
		procfs_observe_mappings(host, pids.items[i], before, perf->setup->queue);
	for (size_t i = 0; i < pids.count; i++) {
		TRY(attach_new_threads(perf, pids.items[i]));
		perf_records_copy_out(perf, host_now(host));
	}
	return NULL;
}

struct error *perf_attach(struct perf_source *perf)
{
	if (perf->plan.is_wide)
		return attach_machine(perf);
	return targets_attach(perf->setup->targets, PASSES, attach_process, perf);
}
