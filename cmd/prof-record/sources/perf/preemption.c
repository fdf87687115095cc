/*
 * Gives each sample what its CPU's reader has read, and proves from the switch records whether that
 * is of the sample's instant. The model then checks that it fits the kernel's copy of the stack.
 */
#include <sys/eventfd.h>

#include "perf/departure.h"
#include "prof-record/sources/perf/source.h"

/* How long a sample waits for its reader, unless the ring would fill meanwhile. */
#define READER_TIMEOUT (20 * MILLISECOND)

#define POLICY_CHECK_INTERVAL (100 * MILLISECOND)

void preemption_end_step(struct perf_source *perf)
{
	bool has_work = readers_have_work(&perf->readers);

	if (has_work && !perf->readers_have_work)
		eventfd_write(perf->readers.has_work, 1);
	else if (perf->readers_have_work && !has_work)
		eventfd_read(perf->readers.has_work, &(eventfd_t){ 0 });
	perf->readers_have_work = has_work;
	for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++) {
		snapshot_list_drop(&cpu->snapshots, cpu->passed);
		cpu->passed = 0;
	}
}

int64_t preemption_horizon(struct perf_source *perf, int64_t now)
{
	int64_t given_up = now - MIN(READER_TIMEOUT, perf->ring_time / 3);
	int64_t horizon = now;

	for (size_t i = 0; perf->readers_have_work && i < perf->cpu_count; i++) {
		const struct perf_cpu *cpu = &perf->cpus[i];
		struct ring_scan scan = perf_merge_look_ahead(perf, &cpu->rings[SAMPLE_RING]);

		scan.next = MAX(scan.next, cpu->served);
		while (ring_scan_next(&scan))
			if (scan.record.type == PERF_RECORD_SAMPLE && scan.record.time > given_up)
				horizon = MIN(horizon, scan.record.time - 1);
	}
	return horizon;
}

/* The thread's first snapshot from the time of its record on, or NULL. */
static const struct snapshot *find_snapshot(struct perf_cpu *cpu, const struct perf_record *record)
{
	const struct snapshot *snapshots = cpu->snapshots.items;
	size_t count = cpu->snapshots.count;

	while (cpu->passed < count && snapshots[cpu->passed].began < record->time)
		cpu->passed++;
	for (size_t i = cpu->passed; i < count && snapshots[i].began - record->time < SECOND; i++)
		if (snapshots[i].observation->tid == record->tid &&
		    snapshots[i].record_time >= record->time)
			return &snapshots[i];
	return NULL;
}

/* Whether the thread, which has left a CPU, had no other until the end of its snapshot. */
static bool has_stayed_off(struct perf_source *perf, int64_t left_at,
			   const struct observation *snapshot)
{
	for (size_t i = 0; i < perf->cpu_count; i++) {
		const struct cpu_ring *ring = &perf->cpus[i].rings[SAMPLE_RING];

		if (ring->has_record && ring->scan.record.time > snapshot->time)
			continue;
		struct ring_scan scan = perf_merge_look_ahead(perf, ring);
		const struct perf_record *record = &scan.record;

		while (ring_scan_next(&scan) && record->time <= snapshot->time)
			if (record->type == PERF_RECORD_LOST ||
			    (perf_record_is_switch(record) && record->tid == snapshot->tid &&
			     record->time >= left_at && perf_record_state(record) == STATE_RUNNING))
				return false;
	}
	return true;
}

/*
 * An event such as a page fault happens in the kernel, though its sample is of user code. No record
 * tells when the fault was over. So the fault excuses a late preemption only if the reader has
 * real-time priority, and thus cannot have been kept waiting.
 */
static struct departure find_departure(struct perf_source *perf, const struct cpu_ring *ring,
				       const struct snapshot *snapshot)
{
	struct ring_scan rest = perf_merge_look_ahead(perf, ring);

	rest.next = ring->scan.next;

	struct departure departure = departure_find(&ring->scan.record, rest);

	departure.is_from_kernel |=
		perf->plan.is_synchronous && snapshot && snapshot->is_by_real_time;
	departure_note_delay(departure, &perf->least_delay);
	return departure;
}

static enum late_cause explain_lateness(struct perf_cpu *cpu, struct host *host,
					const struct perf_record *sample)
{
	struct task_status status;

	if (sample->time >= cpu->policy_checked_at + POLICY_CHECK_INTERVAL &&
	    procfs_read_status(host, sample->pid, sample->tid, &status)) {
		cpu->policy_checked_at = sample->time;
		cpu->real_time_tid = status.is_real_time ? sample->tid : 0;
	}
	return sample->tid == cpu->real_time_tid ? LATE_REAL_TIME : LATE_NOT_PREEMPTED;
}

void preemption_complete(struct perf_source *perf, const struct cpu_ring *ring,
			 struct observed_sample *sample)
{
	const struct perf_record *record = &ring->scan.record;
	const struct snapshot *snapshot = find_snapshot(ring->cpu, record);

	if (!snapshot && !perf->readers_have_work)
		return;

	const struct observed_sample *read = snapshot ? &snapshot->observation->sample : NULL;
	struct departure departure = find_departure(perf, ring, snapshot);
	bool has_left = departure_is_immediate(departure, perf->least_delay);

	if (read && read->cause != CAUSE_KERNEL && read->late != LATE_DENIED && has_left &&
	    departure.time <= snapshot->began &&
	    has_stayed_off(perf, departure.time, snapshot->observation)) {
		sample->continuation = read->continuation;
		sample->moved_callers = read->moved_callers;
		sample->go = read->go;
	} else {
		/* If it was preempted and yet not read, the model had not heard of it in time. */
		if (read && read->late)
			sample->late = read->late;
		else if (read || !has_left)
			sample->late = explain_lateness(ring->cpu, perf->host, record);
		/*
		 * If it has blocked since, the snapshot would charge CPU time to the call that
		 * sleeps.
		 */
		if (!read || snapshot->record_time != record->time ||
		    (departure.state == STATE_BLOCKED &&
		     departure.time < snapshot->observation->time))
			read = NULL;
	}
	if (snapshot && !sample->late && !sample->go.is_known)
		sample->flags |= OBSERVED_WHOLE_STACK;
	if (!read)
		return;
	sample->script_frames = read->script_frames;
	sample->script_depth = read->script_depth;
	sample->program = read->program;
	sample->flags |= read->flags;
}

void preemption_push_kernel_sample(struct perf_source *perf, const struct cpu_ring *ring)
{
	const struct perf_record *record = &ring->scan.record;
	const struct snapshot *snapshot = find_snapshot(ring->cpu, record);
	const struct observation *read = snapshot ? snapshot->observation : NULL;

	if (read && read->sample.cause == CAUSE_KERNEL && snapshot->record_time == record->time &&
	    (read->sample.script_depth || read->sample.continuation.size) &&
	    has_stayed_off(perf, record->time, read))
		queue_push(perf->setup->queue, observation_of_sample(record->time, record->pid,
								     record->tid, &read->sample));
}
