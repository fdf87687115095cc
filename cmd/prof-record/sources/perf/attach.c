#include "prof-record/sources/perf/attach.h"

#include <errno.h>

#include "base/clock.h"
#include "host/cgroups.h"
#include "host/permissions.h"

/*
 * Threads that appear during one pass are found by the next. Where that never ends, the late ones
 * descend from threads that have events by then, and inherit them.
 */
enum { PASSES = 3 };

struct perf_attachment {
	struct perf_drain *drain;
	bool is_held;
	struct table *seen; /* tids */
};

/* Whatever is read from /proc is dated before the events were opened, so no change is missed. */
static struct error *attach_thread(struct perf_drain *drain, int32_t pid, int32_t tid, bool is_held)
{
	int64_t before = clock_now();
	AUTO(error) error =
		drain->events->is_wide ? NULL : perf_events_add_thread(drain->events, tid);

	if (error && error->code != ESRCH)
		return TAKE(error);

	enum thread_state state = procfs_observe_thread(pid, tid, before, drain->lane);

	lane_push(drain->lane, observation_of_state(OBSERVED_ATTACH, before, pid, tid,
						    is_held ? STATE_UNKNOWN : state));
	if (state == STATE_UNKNOWN)
		lane_push(drain->lane, observation_create(OBSERVED_EXIT, clock_now(), pid, tid));
	return NULL;
}

/* Attaches to the threads of the process that have not been seen yet. */
static struct error *attach_process(void *context, int32_t pid)
{
	struct perf_attachment *attachment = context;
	struct perf_drain *drain = attachment->drain;
	SCOPED(id_list) tids = { 0 };
	bool is_new = !table_get_number(attachment->seen, (uint64_t)pid);
	int64_t before = clock_now();

	procfs_list_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (table_get_number(attachment->seen, (uint64_t)tids.items[i]))
			continue;
		table_put_number(attachment->seen, (uint64_t)tids.items[i], true);
		struct error *error = attach_thread(drain, pid, tids.items[i], attachment->is_held);

		if (error && (error->code == EACCES || error->code == EPERM)) {
			error_destroy(error);
			return permission_explain_process(pid, ACCESS_SAMPLE);
		}
		TRY(error_wrap(error, "cannot record process %d", pid));
	}
	if (is_new && !attachment->is_held)
		procfs_observe_mappings(pid, before, drain->lane);
	perf_drain_rings(drain);
	return NULL;
}

static struct error *attach_machine(struct perf_drain *drain)
{
	struct perf_events *events = drain->events;
	SCOPED(id_list) pids = { 0 };
	int64_t before = clock_now();

	TRY(perf_events_add_cpus(events));
	if (events->cgroup >= 0)
		cgroups_list_processes(events->cgroup, &pids);
	else
		procfs_list_processes(&pids);

	/* Samples are coming already, so the mappings are dated before the first of them. */
	for (size_t i = 0; i < pids.count; i++)
		procfs_observe_mappings(pids.items[i], before, drain->lane);
	for (size_t i = 0; i < pids.count; i++) {
		SCOPED(id_list) tids = { 0 };

		procfs_list_threads(pids.items[i], &tids);
		for (size_t each = 0; each < tids.count; each++)
			TRY(attach_thread(drain, pids.items[i], tids.items[each], false));
		perf_drain_rings(drain);
	}
	return NULL;
}

struct error *perf_attach(struct perf_drain *drain, const struct targets *targets)
{
	SCOPED(table) seen = { 0 };
	struct perf_attachment attachment = { drain, targets->held, &seen };

	if (drain->events->is_wide)
		return attach_machine(drain);
	return targets_attach(targets, PASSES, attach_process, &attachment);
}
