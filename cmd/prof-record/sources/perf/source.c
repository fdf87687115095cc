/* The source that samples threads on their CPU, through perf_event_open(2). */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/table.h"
#include "prof-record/host/permissions.h"
#include "prof-record/sources/perf/deep_stack.h"
#include "prof-record/sources/perf/events.h"
#include "prof-record/sources/perf/ledger.h"
#include "prof-record/sources/source.h"

/* A record is stamped before it is written, and its CPU may be held up in between. */
#define COMMIT_DELAY (5 * MILLISECOND)

enum {
	/*
	 * Threads that appear during one pass are found by the next. Where that never ends, the
	 * late ones descend from threads that have events by then, and inherit them.
	 */
	MAX_ATTACH_PASSES = 4,
	MAX_SWITCH_RECORD_SIZE = 128, /* with the notice of loss that may precede it */
};

struct perf_source {
	struct observation_source source;
	const struct source_setup *setup;
	struct perf_events events;
	struct perf_ledger *ledger;
	struct stitcher stitcher;
	int64_t period;
	bool has_overflowed;
	struct table described; /* tids that were described since the last overflow */
};

/* After an overflow, any fork, exec or mapping may have been missed. */
static void refresh_description(struct perf_source *perf, const struct perf_record *record)
{
	struct lane *lane = perf->setup->lane;
	uint64_t process_key = (uint64_t)(uint32_t)record->pid << 32;

	if (record->type == PERF_RECORD_EXIT) {
		table_remove(&perf->described, (uint32_t)record->tid);
		table_remove(&perf->described, (uint64_t)(uint32_t)record->tid << 32);
	}
	if (record->type != PERF_RECORD_SAMPLE ||
	    table_get_number(&perf->described, (uint32_t)record->tid))
		return;
	procfs_observe_thread(record->pid, record->tid, record->time, lane);
	if (!table_get_number(&perf->described, process_key))
		procfs_observe_mappings(record->pid, record->time, lane);
	table_put_number(&perf->described, (uint32_t)record->tid, true);
	table_put_number(&perf->described, process_key, true);
}

static void note_overflow(struct perf_source *perf, size_t cpu)
{
	perf_ledger_blame(perf->ledger, cpu, GAP_LOST);
	perf->has_overflowed = true;
	table_deinit(&perf->described);
}

static void take_record(struct perf_source *perf, size_t cpu, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_LOST) {
		note_overflow(perf, cpu);
		return;
	}
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		perf_ledger_blame(perf->ledger, cpu, GAP_UNSAMPLED);
		return;
	}
	/* A duplicate sample would count twice; news of a mapping or a name does no harm. */
	if (!perf_ledger_enter(perf->ledger, cpu, record) && record->type == PERF_RECORD_SAMPLE)
		return;
	if (perf->has_overflowed)
		refresh_description(perf, record);

	struct observation *observation = perf_record_observe(record, (uint64_t)perf->period);
	if (!observation)
		return;
	/* Time spent waiting for a CPU is shown where the thread last was. */
	if (observation->type == OBSERVED_SAMPLE && perf->setup->options->mode == RECORD_WALL)
		observation->sample.flags |= OBSERVED_REPEATABLE;
	if (perf->setup->options->deep)
		observation = stitcher_extend(&perf->stitcher, observation);
	lane_push(perf->setup->lane, observation);
}

/* Takes a ring's records from before `time`. */
static void drain_ring(struct perf_source *perf, size_t cpu, int64_t time)
{
	struct perf_cpu *events = &perf->events.cpus[cpu];
	size_t room = perf_ring_begin(&events->ring);
	bool choked = room < MAX_SWITCH_RECORD_SIZE;
	int64_t total = choked ? perf_cpu_read_time(events) : 0;
	int64_t total_time = choked ? clock_now() : 0;

	for (struct cursor bytes; perf_ring_peek(&events->ring, &bytes);) {
		struct perf_record record;

		if (perf_record_parse(bytes, &record)) {
			if (record.time > time && !choked)
				break;
			take_record(perf, cpu, &record);
		}
		perf_ring_consume(&events->ring, &bytes);
	}
	/* The kernel tells of a loss only with the next record, and there may be none. */
	if (room < perf_events_sample_size(&perf->events))
		note_overflow(perf, cpu);
	if (choked)
		perf_ledger_reconcile(perf->ledger, cpu, total, total_time);
}

/* Returns the time up to which all rings have been drained. */
static int64_t drain_rings(struct perf_source *perf)
{
	int64_t now = clock_now();

	for (size_t cpu = 0; cpu < perf->events.cpu_count; cpu++)
		drain_ring(perf, cpu, now);
	perf_ledger_settle(perf->ledger, now);
	return now;
}

static struct error *run(struct observation_source *source, int stop)
{
	struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);
	size_t count = perf->events.cpu_count;
	AUTO_FREE struct pollfd *awaited = memory_allocate(count + 1, sizeof(*awaited));

	for (size_t cpu = 0; cpu < count; cpu++)
		awaited[cpu] = (struct pollfd){ perf->events.cpus[cpu].ring_descriptor, POLLIN, 0 };
	awaited[count] = (struct pollfd){ stop, POLLIN, 0 };
	while (!awaited[count].revents && !perf_events_have_ended(&perf->events)) {
		lane_advance(perf->setup->lane, drain_rings(perf) - COMMIT_DELAY);
		if (poll(awaited, count + 1, SOURCE_TICK_MILLISECONDS) < 0 && errno != EINTR)
			return error_system(errno, "cannot wait for samples");
	}
	perf_ledger_close(perf->ledger, drain_rings(perf));
	return NULL;
}

static struct error *attach_thread(struct perf_source *perf, int32_t pid, int32_t tid)
{
	int64_t before = clock_now();
	AUTO(error) error = perf_events_add_thread(&perf->events, tid);

	if (error)
		return error->code == ESRCH ? NULL : TAKE(error);
	procfs_observe_thread(pid, tid, before, perf->setup->lane);
	for (size_t cpu = 0; cpu < perf->events.cpu_count; cpu++)
		if (perf_cpu_runs_last_thread(&perf->events.cpus[cpu]))
			perf_ledger_open(perf->ledger, cpu, pid, tid, clock_now());
	return NULL;
}

/* Attaches to the threads of the process that are not yet in `seen`, and adds them. */
static struct error *attach_process(struct perf_source *perf, int32_t pid, struct table *seen)
{
	SCOPED(id_list) tids = { 0 };
	bool is_new = !table_get_number(seen, (uint64_t)pid);
	int64_t before = clock_now();

	procfs_list_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (table_get_number(seen, (uint64_t)tids.items[i]))
			continue;
		table_put_number(seen, (uint64_t)tids.items[i], true);
		TRY(attach_thread(perf, pid, tids.items[i]));
	}
	/* Read after the events are open and dated before, so that no change falls in between. */
	if (is_new && !perf->setup->targets->held)
		procfs_observe_mappings(pid, before, perf->setup->lane);
	return NULL;
}

static struct error *explain(struct error *error, int32_t pid)
{
	if (error->code != EACCES && error->code != EPERM)
		return error_wrap(error, "cannot record process %d", pid);
	error_destroy(error);
	return permission_explain_process(pid, ACCESS_SAMPLE);
}

/* A process that is off limits is left out, unless it was asked for by number. */
static struct error *attach_pass(struct perf_source *perf, const struct id_list *pids,
				 struct table *seen, struct table *refused)
{
	SCOPED(buffer) left_out = { 0 };
	AUTO(error) refusal = NULL;

	for (size_t i = 0; i < pids->count; i++) {
		int32_t pid = pids->items[i];

		if (table_get_number(refused, (uint64_t)pid))
			continue;

		struct error *error = attach_process(perf, pid, seen);
		drain_rings(perf);
		if (!error)
			continue;
		if (i < perf->setup->targets->required || error->code != EACCES)
			return explain(error, pid);
		table_put_number(refused, (uint64_t)pid, true);
		buffer_printf(&left_out, " %d", pid);
		refusal = error_first(refusal, explain(error, pid));
	}
	if (refusal && !perf->events.cpus[0].events.count)
		return TAKE(refusal);
	if (refusal)
		cli_notice("left out for want of permission: process%s", buffer_text(&left_out));
	return NULL;
}

static struct error *attach(struct perf_source *perf)
{
	const struct targets *targets = perf->setup->targets;
	SCOPED(id_list) pids = { 0 };
	SCOPED(table) seen = { 0 };
	SCOPED(table) refused = { 0 };

	for (size_t i = 0; i < targets->pids.count; i++)
		*PUSH(&pids) = targets->pids.items[i];
	for (int pass = 0; pass < MAX_ATTACH_PASSES; pass++) {
		size_t seen_before = seen.count;

		if (!targets->held)
			targets_add_descendants(&pids);
		TRY(attach_pass(perf, &pids, &seen, &refused));
		if (seen.count == seen_before)
			break;
	}
	drain_rings(perf);
	return NULL;
}

static void destroy(struct observation_source *source)
{
	struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	perf_events_deinit(&perf->events);
	perf_ledger_destroy(perf->ledger);
	stitcher_deinit(&perf->stitcher);
	table_deinit(&perf->described);
	free(perf);
}

static struct error *prepare(struct perf_source *perf)
{
	const struct source_setup *setup = perf->setup;

	TRY(perf_events_init(&perf->events, setup->options, setup->targets->held));
	perf->ledger = perf_ledger_create(
		perf->events.cpu_count, perf->period,
		perf->events.attributes.exclude_kernel ? GAP_KERNEL : GAP_UNSAMPLED, setup->lane);
	return attach(perf);
}

struct error *perf_source_open(const struct source_setup *setup, struct observation_source **result)
{
	struct perf_source *perf = memory_allocate(1, sizeof(*perf));

	perf->source =
		(struct observation_source){ .run = run, .destroy = destroy, .backend = "perf" };
	perf->setup = setup;
	perf->period = record_period(setup->options);

	struct error *error = prepare(perf);
	if (error)
		destroy(&perf->source);
	else
		*result = &perf->source;
	return error;
}
