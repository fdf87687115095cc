#include "prof-record/sources/perf/attach.h"

#include <errno.h>

#include "host/cgroups.h"
#include "host/permissions.h"

/*
 * Threads that appear during one pass are found by the next. Where that never ends, the late ones
 * descend from threads that have events by then, and inherit them.
 */
enum { PASSES = 3 };

struct perf_attachment {
	struct perf_records *records;
	bool is_held;
	struct table *seen; /* tids */
};

/* Whatever is read from /proc is dated before the events were opened, so no change is missed. */
static struct error *attach_thread(struct perf_records *records, int32_t pid, int32_t tid,
				   bool is_held)
{
	struct host *host = records->merge.events->host;
	int64_t before = host_now(host);
	AUTO(error) error = records->merge.events->is_wide ?
				    NULL :
				    perf_events_add_thread(records->merge.events, tid);

	if (error && error->code != ESRCH)
		return TAKE(error);

	enum thread_state state =
		procfs_observe_thread(host, pid, tid, before, records->merge.queue);

	queue_push(records->merge.queue, observation_of_state(OBSERVED_ATTACH, before, pid, tid,
							      is_held ? STATE_UNKNOWN : state));
	if (state == STATE_UNKNOWN)
		queue_push(records->merge.queue,
			   observation_create(OBSERVED_EXIT, host_now(host), pid, tid));
	return NULL;
}

/* Attaches to the threads of the process that have not been seen yet. */
static struct error *attach_process(void *context, int32_t pid)
{
	struct perf_attachment *attachment = context;
	struct perf_records *records = attachment->records;
	struct host *host = records->merge.events->host;
	SCOPED(id_list) tids = { 0 };
	bool is_new = !table_get_number(attachment->seen, (uint64_t)pid);
	int64_t before = host_now(host);

	procfs_list_threads(host, pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (table_get_number(attachment->seen, (uint64_t)tids.items[i]))
			continue;
		table_put_number(attachment->seen, (uint64_t)tids.items[i], true);
		struct error *error =
			attach_thread(records, pid, tids.items[i], attachment->is_held);

		if (error && (error->code == EACCES || error->code == EPERM)) {
			error_destroy(error);
			return permission_explain_process(pid, ACCESS_SAMPLE);
		}
		TRY(error_wrap(error, "cannot record process %d", pid));
	}
	if (is_new && !attachment->is_held)
		procfs_observe_mappings(host, pid, before, records->merge.queue);
	perf_records_copy_out(records, host_now(host));
	return NULL;
}

static struct error *attach_machine(struct perf_records *records, bool is_cgroup)
{
	struct perf_events *events = records->merge.events;
	struct host *host = events->host;
	SCOPED(id_list) pids = { 0 };
	int64_t before = host_now(host);

	TRY(perf_events_add_cpus(events));
	if (is_cgroup)
		cgroups_list_processes(host->tape, events->cgroup, &pids);
	else
		procfs_list_processes(host, &pids);

	/* Samples are coming already, so the mappings are dated before the first of them. */
	for (size_t i = 0; i < pids.count; i++)
		procfs_observe_mappings(host, pids.items[i], before, records->merge.queue);
	for (size_t i = 0; i < pids.count; i++) {
		SCOPED(id_list) tids = { 0 };

		procfs_list_threads(host, pids.items[i], &tids);
		for (size_t each = 0; each < tids.count; each++)
			TRY(attach_thread(records, pids.items[i], tids.items[each], false));
		perf_records_copy_out(records, host_now(host));
	}
	return NULL;
}

struct error *perf_attach(struct perf_records *records, const struct record_options *options,
			  const struct targets *targets)
{
	SCOPED(table) seen = { 0 };
	struct perf_attachment attachment = { records, targets->held, &seen };

	if (records->merge.events->is_wide)
		return attach_machine(records, options->cgroup);
	return targets_attach(targets, PASSES, attach_process, &attachment);
}
