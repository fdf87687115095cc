/*
 * Samples threads that are running, whose registers only the kernel can give.
 *
 * As the recorder's readers do, this program moves to the thread's CPU and sleeps on its ring. The
 * sample wakes it, so it preempts the thread at the sampled instruction, and reads what the kernel
 * has not copied. The switch records prove whether the thread stayed off-CPU for that.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>

#include "base/cli.h"
#include "host/time_slice.h"
#include "perf/departure.h"
#include "process/kernel.h"
#include "prof-dump/live.h"
#include "prof-dump/locks.h"

#define SAMPLING_PERIOD (200 * MICROSECOND)

/* This program stays on one CPU for so long, unless it is done with the threads there. */
#define VISIT_LENGTH (20 * MILLISECOND)

/* Once a thread has run for so long, its last sample is accepted. */
#define MAX_RUNNING (200 * MILLISECOND)

enum {
	MIN_VISITS = 8,
	MAX_WATCHED = 64,
	RING_SIZE = 64 << 10,
	COPY_SIZE = 56 << 10,
	/* The least delay of a preemption is trusted only after so many samples. */
	CALIBRATION_SAMPLES = 16,
};

struct runner {
	struct dumped_thread *thread;
	int64_t first_ran; /* by its schedstat */
	unsigned visits;
	bool is_done;
	enum late_cause
		late_cause;    /* of a sample that is read late; LATE_NONE until it is watched */
	int refusal;	       /* the errno with which its event last failed to open, or 0 */
	struct perf_ring ring; /* is mapped during a visit */
};

struct sampler {
	struct dump *dump;
	struct perf_event_attr attributes;
	struct perf_layout layout;
	int64_t started_at;
	int64_t least_delay;
	size_t samples;
	struct perf_sample sample;
	struct buffer joined;
	struct buffer joined_ahead;
	size_t count;
	struct runner runners[];
};

static int open_event(const struct sampler *sampler, int32_t tid)
{
	return (int)syscall(SYS_perf_event_open, &sampler->attributes, tid, -1, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

/* Returns false if this user may open no event at all. */
static bool choose_event(struct sampler *sampler)
{
	struct perf_event_attr *attributes = &sampler->attributes;

	sampler->layout = (struct perf_layout){
		.arch = sampler->dump->host->arch,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = registers_perf_mask(sampler->dump->host->arch),
		.sample_id_all = true,
	};
	*attributes = (struct perf_event_attr){
		.size = sizeof(*attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = SAMPLING_PERIOD,
		.sample_type = sampler->layout.sample_type,
		.sample_regs_user = sampler->layout.sample_regs_user,
		.sample_stack_user = COPY_SIZE,
		.sample_id_all = true,
		.context_switch = true,
		.exclude_callchain_user = true,
		.wakeup_events = 1,
	};
	AUTO_CLOSE int with_kernel = open_event(sampler, 0);

	attributes->exclude_kernel = attributes->exclude_callchain_kernel = with_kernel < 0;
	AUTO_CLOSE int allowed = open_event(sampler, 0);

	return allowed >= 0;
}

/* Whether the thread's only record after its sample is that of its leaving the CPU at once. */
static bool lies_at_sample(struct sampler *sampler, const struct ring_scan *scan)
{
	struct ring_scan rest = { scan->ring, &sampler->joined_ahead, scan->next,
				  .end = scan->end };
	struct departure departure = departure_find(&scan->record, rest);
	bool is_calibrated = ++sampler->samples > CALIBRATION_SAMPLES;

	departure_note_delay(departure, &sampler->least_delay);
	return departure_is_immediate(departure, is_calibrated ? sampler->least_delay : 0) &&
	       ring_scan_next(&rest) && !ring_scan_next(&rest);
}

/* On a slow machine, a sample can fall in the very switch that this program has caused. */
static bool is_in_scheduler(const struct sample *sample)
{
	for (size_t i = 0; i < sample->depth; i++)
		if (sample->frames[i]->kind == FRAME_KERNEL &&
		    kernel_frame_is_scheduler(sample->frames[i]))
			return true;
	return false;
}

/* A late sample will do if the kernel's copy alone has led to the root, and no lock was read. */
static void take_sample(struct sampler *sampler, struct runner *runner,
			const struct ring_scan *scan)
{
	struct observed_sample *seen = &sampler->sample.seen;
	struct capture *capture = &sampler->dump->capture;
	struct dumped_thread *thread = runner->thread;
	struct task *task = dump_task(sampler->dump, thread);

	if (!perf_record_read_sample(&scan->record, &sampler->layout, &sampler->sample) ||
	    !seen->registers)
		return;

	bool has_left_at_once = lies_at_sample(sampler, scan);

	seen->state = STATE_RUNNING;
	seen->flags |= OBSERVED_WHOLE_STACK;
	seen->continuation = live_stack_read_again(&capture->stack, &task->process->maps, task->tid,
						   &seen->stack);

	AUTO_FREE struct observation *observation = capture_task(capture, task, *seen);
	struct lock_wait wait = find_lock_wait(sampler->dump, thread, NULL);

	/* Any new record means that the thread has run while it was read. */
	if (!has_left_at_once || perf_ring_head(&runner->ring) != scan->end) {
		observation->sample.late = runner->late_cause;
		observation->sample.continuation.size = 0;
	}
	thread->wait = observation->sample.late ? (struct lock_wait){ 0 } : wait;
	dump_take_sample(sampler->dump, observation);
	runner->is_done =
		!task->stack.flaws.script && !is_in_scheduler(&thread->sample) &&
		(!observation->sample.late || (!thread->sample.flags && !wait.is_endless));
}

static void read_ring(struct sampler *sampler, struct runner *runner)
{
	struct perf_ring *ring = &runner->ring;
	struct ring_scan scan = { ring, &sampler->joined, perf_ring_tail(ring),
				  .end = perf_ring_head(ring) };

	while (ring_scan_next(&scan))
		if (scan.record.type == PERF_RECORD_SAMPLE)
			take_sample(sampler, runner, &scan);
	perf_ring_release(ring, scan.end);
}

/* Returns when each watched thread has a good sample or has ended, or at the end of the visit. */
static void await_samples(struct sampler *sampler, struct runner **watched, size_t count)
{
	int64_t end = clock_now() + VISIT_LENGTH;
	struct pollfd awaited[MAX_WATCHED];

	for (int64_t now = clock_now(); count && now < end; now = clock_now()) {
		for (size_t i = 0; i < count; i++)
			awaited[i] = (struct pollfd){ watched[i]->ring.descriptor, POLLIN, 0 };
		ppoll(awaited, count, &(struct timespec){ .tv_nsec = end - now }, NULL);
		for (size_t i = count; i-- > 0;) {
			read_ring(sampler, watched[i]);
			if (!watched[i]->is_done && !(awaited[i].revents & POLLHUP))
				continue;
			perf_ring_unmap(&watched[i]->ring);
			watched[i] = watched[--count];
		}
	}
	while (count)
		perf_ring_unmap(&watched[--count]->ring);
}

static bool read_status(const struct sampler *sampler, const struct runner *runner,
			struct task_status *status)
{
	return procfs_read_status(sampler->dump->host, sampler->dump->pid, runner->thread->tid,
				  status);
}

static bool watch(struct sampler *sampler, struct runner *runner, enum late_cause late_cause)
{
	int descriptor = open_event(sampler, runner->thread->tid);

	if (descriptor < 0 || !perf_ring_map(&runner->ring, descriptor, RING_SIZE)) {
		runner->refusal = errno;
		return false;
	}
	runner->ring.layout = &sampler->layout;
	runner->late_cause = late_cause;
	return true;
}

/* A real-time thread would never let this program run beside it. */
static enum late_cause move_beside(const struct task_status *status, const cpu_set_t *allowed)
{
	cpu_set_t chosen = *allowed;

	if (status->is_real_time) {
		CPU_CLR(status->cpu, &chosen);
	} else {
		CPU_ZERO(&chosen);
		CPU_SET(status->cpu, &chosen);
	}
	bool has_moved = sched_setaffinity(0, sizeof(chosen), &chosen) == 0;

	return status->is_real_time ? LATE_REAL_TIME :
	       has_moved	    ? LATE_NOT_PREEMPTED :
				      LATE_OTHER_CPU;
}

/* Watches runner `first`, and those after it that are on the same CPU. */
static void visit(struct sampler *sampler, size_t first, const cpu_set_t *allowed)
{
	struct runner *watched[MAX_WATCHED];
	struct task_status leader;
	size_t count = 0;

	if (!read_status(sampler, &sampler->runners[first], &leader))
		return;

	enum late_cause late_cause = move_beside(&leader, allowed);

	for (size_t i = first; i < sampler->count && count < MAX_WATCHED; i++) {
		struct runner *runner = &sampler->runners[i];
		struct task_status status;

		if (i > first && (runner->is_done || !read_status(sampler, runner, &status) ||
				  status.cpu != leader.cpu))
			continue;
		if (watch(sampler, runner, late_cause))
			watched[count++] = runner;
	}
	if (count)
		await_samples(sampler, watched, count);
	else
		poll(NULL, 0, VISIT_LENGTH / MILLISECOND);
}

/* An ordinary user gets no samples in the kernel, so a thread that ran and gave none was there. */
static void give_up_if_due(struct sampler *sampler, struct runner *runner)
{
	struct dump *dump = sampler->dump;
	struct schedstat now = { 0 };

	dump_read_schedstat(dump, runner->thread, &now);
	if (!runner->visits++)
		runner->first_ran = now.ran;

	bool has_run = now.ran - runner->first_ran > MAX_RUNNING;

	if (runner->visits <= MIN_VISITS ||
	    (!has_run && clock_now() - sampler->started_at < MAX_WAIT_FOR_CPU))
		return;
	runner->is_done = true;
	if (runner->thread->sample.thread)
		return;
	if (!runner->late_cause)
		cli_notice("cannot sample thread %d, which shows as " MARKER_UNSAMPLED ": %s",
			   runner->thread->tid, strerror(runner->refusal));
	dump_take_gap(dump, runner->thread,
		      has_run && runner->late_cause && sampler->attributes.exclude_kernel ?
			      GAP_KERNEL :
			      GAP_UNSAMPLED,
		      has_run ? STATE_RUNNING : STATE_RUNNABLE);
}

/* Returns whether any thread is left. */
static bool visit_all(struct sampler *sampler, const cpu_set_t *allowed)
{
	bool is_any_left = false;

	for (size_t i = 0; i < sampler->count; i++) {
		struct runner *runner = &sampler->runners[i];

		runner->is_done =
			runner->is_done || sample_if_blocked(sampler->dump, runner->thread);
		if (!runner->is_done)
			give_up_if_due(sampler, runner);
		if (!runner->is_done)
			visit(sampler, i, allowed);
		is_any_left |= !runner->is_done;
	}
	return is_any_left;
}

bool sample_running_threads(struct dump *dump, const struct thread_list *threads)
{
	AUTO_FREE struct sampler *sampler =
		memory_allocate(1, sizeof(*sampler) + threads->count * sizeof(struct runner));
	cpu_set_t allowed = { 0 };

	sampler->dump = dump;
	sampler->started_at = clock_now();
	sampler->least_delay = KERNEL_DELAY_LIMIT;
	for (; sampler->count < threads->count; sampler->count++)
		sampler->runners[sampler->count].thread = threads->items[sampler->count];
	if (!choose_event(sampler))
		return false;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	request_short_time_slice();
	while (visit_all(sampler, &allowed))
		;
	sched_setaffinity(0, sizeof(allowed), &allowed);
	buffer_deinit(&sampler->joined);
	buffer_deinit(&sampler->joined_ahead);
	return true;
}
