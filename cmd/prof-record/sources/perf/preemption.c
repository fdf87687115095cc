#include "prof-record/sources/perf/preemption.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "perf/departure.h"

/* How long a sample waits for its reader, unless the ring would fill meanwhile. */
#define READER_TIMEOUT (20 * MILLISECOND)

#define POLICY_CHECK_INTERVAL (100 * MILLISECOND)

struct error *preemption_create(struct perf_merge *merge, bool reads_all,
				struct preemption **result)
{
	struct perf_events *events = merge->events;
	const struct perf_event_attr *sampled = &events->plan.attributes[ROLE_SAMPLES];
	struct preemption *preemption = *result = memory_allocate(1, sizeof(*preemption));

	*preemption = (struct preemption){
		.setup = { .events = events,
			   .reads_all = reads_all,
			   .timer_period = events->plan.is_timer && sampled->exclude_kernel ?
						   (int64_t)sampled->sample_period :
						   0,
			   .has_work = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			   .ring_is_filling = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) },
		.merge = merge,
		.cpus = memory_allocate(events->cpu_count, sizeof(*preemption->cpus)),
		.least_delay = KERNEL_DELAY_LIMIT,
	};
	for (size_t i = 0; i < events->cpu_count; i++) {
		preemption->cpus[i].reader.setup = &preemption->setup;
		preemption->cpus[i].reader.ring = &events->cpus[i].rings[SAMPLE_RING];
	}
	if (preemption->setup.has_work < 0 || preemption->setup.ring_is_filling < 0)
		return error_system(errno, "cannot make an event descriptor");
	return NULL;
}

static void drop_passed(struct preempted_cpu *cpu)
{
	struct snapshot_list *list = &cpu->snapshots;

	if (!cpu->passed)
		return;
	for (size_t i = 0; i < cpu->passed; i++)
		free(list->items[i].observation);
	list->count -= cpu->passed;
	memmove(list->items, list->items + cpu->passed, list->count * sizeof(*list->items));
	cpu->passed = 0;
}

void preemption_destroy(struct preemption *preemption)
{
	if (!preemption)
		return;
	for (size_t i = 0; i < preemption->merge->events->cpu_count; i++) {
		struct preempted_cpu *cpu = &preemption->cpus[i];

		cpu->passed = cpu->snapshots.count;
		drop_passed(cpu);
		free(cpu->snapshots.items);
		cpu_reader_deinit(&cpu->reader);
	}
	descriptor_close(&preemption->setup.has_work);
	descriptor_close(&preemption->setup.ring_is_filling);
	buffer_deinit(&preemption->joined);
	free(preemption->cpus);
	free(preemption);
}

void preemption_collect(struct preemption *preemption)
{
	eventfd_read(preemption->setup.ring_is_filling, &(eventfd_t){ 0 });
	for (size_t i = 0; i < preemption->merge->events->cpu_count; i++) {
		struct preempted_cpu *cpu = &preemption->cpus[i];

		cpu->served = cpu_reader_collect(&cpu->reader, &cpu->snapshots);
	}
}

void preemption_end_step(struct preemption *preemption)
{
	bool has_work = readers_have_work(&preemption->setup);

	if (has_work && !preemption->has_work)
		eventfd_write(preemption->setup.has_work, 1);
	else if (preemption->has_work && !has_work)
		eventfd_read(preemption->setup.has_work, &(eventfd_t){ 0 });
	preemption->has_work = has_work;
	for (size_t i = 0; i < preemption->merge->events->cpu_count; i++)
		drop_passed(&preemption->cpus[i]);
}

int64_t preemption_horizon(struct preemption *preemption, int64_t now)
{
	const struct perf_merge *merge = preemption->merge;
	int64_t given_up = now - MIN(READER_TIMEOUT, merge->events->ring_time / 3);
	int64_t horizon = now;

	for (size_t i = 0; preemption->has_work && i < merge->count; i++) {
		const struct merged_ring *merged = &merge->rings[i];
		struct ring_scan scan = merged_ring_look_ahead(merged, &preemption->joined);

		scan.next = MAX(scan.next, preemption->cpus[merged->cpu].served);
		while (merged->kind == SAMPLE_RING && ring_scan_next(&scan))
			if (scan.record.type == PERF_RECORD_SAMPLE && scan.record.time > given_up)
				horizon = MIN(horizon, scan.record.time - 1);
	}
	return horizon;
}

/* The thread's first snapshot from the time of its record on, or NULL. */
static const struct snapshot *find_snapshot(struct preempted_cpu *cpu,
					    const struct perf_record *record)
{
	const struct snapshot *end = cpu->snapshots.items + cpu->snapshots.count;

	while (cpu->passed < cpu->snapshots.count &&
	       cpu->snapshots.items[cpu->passed].began < record->time)
		cpu->passed++;
	for (const struct snapshot *each = cpu->snapshots.items + cpu->passed;
	     each < end && each->began - record->time < SECOND; each++)
		if (each->observation->tid == record->tid && each->record_time >= record->time)
			return each;
	return NULL;
}

/* Whether the thread, which has left a CPU, had no other until the end of its snapshot. */
static bool has_stayed_off(struct preemption *preemption, int64_t left_at,
			   const struct observation *snapshot)
{
	const struct perf_merge *merge = preemption->merge;

	for (const struct merged_ring *merged = merge->rings; merged < merge->rings + merge->count;
	     merged++) {
		if (merged->kind != SAMPLE_RING ||
		    (merged->has_record && merged->scan.record.time > snapshot->time))
			continue;
		struct ring_scan scan = merged_ring_look_ahead(merged, &preemption->joined);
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
 * tells when the fault was over, so a delay is put down to it only if the reader was sure to
 * preempt.
 */
static struct departure find_departure(struct preemption *preemption,
				       const struct merged_ring *merged,
				       const struct snapshot *snapshot)
{
	struct ring_scan rest = merged_ring_look_ahead(merged, &preemption->joined);

	rest.next = merged->scan.next;

	struct departure departure = departure_find(&merged->scan.record, rest);

	departure.is_from_kernel |= preemption->merge->events->plan.is_synchronous && snapshot &&
				    snapshot->is_by_real_time;
	departure_note_delay(departure, &preemption->least_delay);
	return departure;
}

static enum late_cause explain_lateness(struct preempted_cpu *cpu, struct host *host,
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

void preemption_complete(struct preemption *preemption, const struct merged_ring *merged,
			 struct observed_sample *sample)
{
	const struct perf_record *record = &merged->scan.record;
	struct preempted_cpu *cpu = &preemption->cpus[merged->cpu];
	const struct snapshot *snapshot = find_snapshot(cpu, record);

	if (!snapshot && !preemption->has_work)
		return;

	const struct observed_sample *read = snapshot ? &snapshot->observation->sample : NULL;
	struct departure departure = find_departure(preemption, merged, snapshot);
	bool has_left = departure_is_immediate(departure, preemption->least_delay);

	if (read && read->cause != CAUSE_KERNEL && read->late != LATE_DENIED && has_left &&
	    departure.time <= snapshot->began &&
	    has_stayed_off(preemption, departure.time, snapshot->observation)) {
		sample->continuation = read->continuation;
		sample->moved_callers = read->moved_callers;
		sample->go = read->go;
	} else {
		/* A thread that was preempted and not read is one of which the model had not heard.
		 */
		if (read && read->late)
			sample->late = read->late;
		else if (read || !has_left)
			sample->late =
				explain_lateness(cpu, preemption->merge->events->host, record);
		/* Reading one that has since blocked would give its CPU time to its sleeps. */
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

struct observation *preemption_take_kernel_sample(struct preemption *preemption,
						  const struct merged_ring *merged)
{
	const struct perf_record *record = &merged->scan.record;
	const struct snapshot *snapshot = find_snapshot(&preemption->cpus[merged->cpu], record);
	const struct observation *read = snapshot ? snapshot->observation : NULL;

	if (!read || read->sample.cause != CAUSE_KERNEL || snapshot->record_time != record->time ||
	    !read->sample.script_depth || !has_stayed_off(preemption, record->time, read))
		return NULL;
	return observation_of_sample(record->time, record->pid, record->tid, &read->sample);
}
