#include "prof-record/sources/poll/thread.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "process/late_samples.h"

/* The counters of a thread that is on a CPU lag by up to a tick of the slowest kernel's clock. */
#define SCHEDSTAT_LAG (10 * MILLISECOND)

/*
 * A set-user-ID program gets no privilege if its exec begins while the thread is seized. Most execs
 * come soon after a fork, so a new process is left alone for this much of its CPU time.
 */
#define FORK_RESPITE (3 * MILLISECOND)

static void push(const struct poll_round *round, struct observation *observation)
{
	lane_push(round->list.lane, observation);
}

static void push_sample(const struct poll_round *round, const struct watched_thread *thread,
			int64_t time, const struct observed_sample *sample)
{
	push(round, observation_of_sample(time, thread->probe.pid, thread->probe.tid, sample));
}

/* Reads the thread's status, and tells of what has changed. Returns false if it has ended. */
static bool read_status(struct poll_round *round, struct watched_thread *thread, int64_t time)
{
	struct watched_process *process = thread->process;
	struct task_status status;

	if (!procfs_read_status(process->pid, thread->probe.tid, &status))
		return false;

	if (!watch_list_notice_exec(&round->list, process, &status, time, round->horizon) &&
	    strcmp(status.comm, thread->status.comm) != 0)
		push(round, observation_of_name(OBSERVED_COMM, time, process->pid,
						thread->probe.tid, status.comm));

	/* No new code runs without a page fault, even where it takes the place of old code. */
	process->maps.is_stale |= status.faults != thread->status.faults;
	process->is_held &= status.is_fresh_fork;
	/* One that is being reaped shows none. */
	process->parent = status.parent ? status.parent : process->parent;
	thread->status = status;
	return status.state != 'Z' && status.state != 'X';
}

static void report_clock(const struct poll_round *round, struct watched_thread *thread,
			 const struct schedstat *counters, struct observed_thread_clock clock)
{
	int64_t now = clock_now();
	struct observation *observation = observation_create(OBSERVED_THREAD_CLOCK, now,
							     thread->probe.pid, thread->probe.tid);

	clock.ran = counters->ran - thread->reported.ran;
	clock.waited = counters->waited - thread->reported.waited;

	/* A thread that calls exec takes over its leader's id, and brings its own counters. */
	if (clock.ran < 0 || counters->turns < thread->reported.turns ||
	    clock.ran > now - thread->reported_at + SCHEDSTAT_LAG + MAX_BACKLOG)
		clock.ran = clock.waited = 0;

	/* While it waited for a CPU after its waking, it was still taken to be blocked. */
	if (thread->phase == THREAD_PARKED)
		clock.waited = LESSER(clock.waited, now - thread->reported_at - clock.ran);
	observation->thread_clock = clock;
	push(round, observation);
	thread->reported = *counters;
	thread->reported_at = now;
}

static void capture_script(struct watched_thread *thread, struct observed_sample *sample)
{
	struct watched_process *process = thread->process;

	if (process->mappings_searched != process->maps.announced.count)
		process->reader.found.is_known = false;
	process->mappings_searched = process->maps.announced.count;
	script_reader_capture(&process->reader, thread->probe.tid, sample);
}

static void sample_blocked(struct poll_round *round, struct watched_thread *thread, int64_t weight)
{
	struct observed_sample sample = { .cause = CAUSE_POLL,
					  .weight = weight,
					  .state = STATE_BLOCKED };
	struct schedstat after;

	if (!live_stack_read_blocked(&round->stack, &thread->process->maps, thread->probe.tid,
				     &sample)) {
		if (errno != EPERM && errno != EACCES)
			return;
		round->refused_pid = thread->probe.pid;
		sample.gap = GAP_UNSAMPLED;
	}

	capture_script(thread, &sample);

	/* The same counters before and after prove that it lay still while it was copied. */
	if (!task_probe_schedstat(&thread->probe, &after) ||
	    !schedstat_equals(&after, &thread->reported))
		return;
	push_sample(round, thread, clock_now(), &sample);
	thread->phase = THREAD_PARKED;
}

static void interrupt(struct poll_round *round, struct watched_thread *thread)
{
	int64_t ran = thread->reported.ran;

	/* One that has not run since it was last at rest has nothing new to show. */
	if (schedstat_equals(&thread->reported, &thread->at_rest) || ran < thread->spared_until ||
	    (thread->status.is_fresh_fork && thread->probe.tid == thread->probe.pid &&
	     ran < FORK_RESPITE) ||
	    tracer_awaits(round->tracer, thread->probe.tid))
		return;
	thread->turns_when_interrupted = thread->reported.turns;

	/* A thread that is ending refuses too, but not for long. */
	if (!tracer_interrupt(round->tracer, thread->probe.pid, thread->probe.tid) &&
	    ran - thread->sampled_until > MAX_BACKLOG) {
		round->refused_pid = thread->probe.pid;
		thread->sampled_until = ran;
		push_sample(round, thread, clock_now(),
			    &(struct observed_sample){ .cause = CAUSE_POLL,
						       .gap = GAP_UNSAMPLED,
						       .state = STATE_RUNNING });
	}
	thread->interrupted_at = clock_now();
}

static void end_thread(const struct poll_round *round, struct watched_thread *thread,
		       enum thread_phase phase)
{
	if (thread->phase != THREAD_ZOMBIE) {
		struct observation *exit = observation_create(OBSERVED_EXIT, clock_now(),
							      thread->probe.pid, thread->probe.tid);

		exit->parent.pid = thread->process->parent;
		if (thread->probe.tid == thread->probe.pid)
			thread->process->leader_ended_at = exit->time;
		push(round, exit);
	}
	thread->phase = phase;
	thread->status.comm[0] = '\0';
}

/* Ends the wait of a parked thread when it was last seen to lie still. */
static void unpark(const struct poll_round *round, struct watched_thread *thread)
{
	if (thread->phase != THREAD_PARKED)
		return;
	thread->reported_at = GREATER(thread->read_at, thread->reported_at);
	if (round->counts_waits)
		push(round,
		     observation_of_state(OBSERVED_SWITCH, thread->reported_at, thread->probe.pid,
					  thread->probe.tid, STATE_RUNNING));
}

static void examine(struct poll_round *round, struct watched_thread *thread,
		    const struct schedstat *counters)
{
	int64_t turns = counters->turns - thread->reported.turns;
	bool has_run = !schedstat_equals(counters, &thread->reported);
	int64_t now = clock_now();
	int64_t span = now - thread->reported_at;
	bool lives = read_status(round, thread, now);
	bool wants_cpu = thread->status.state == 'R';

	if (thread->phase != THREAD_ZOMBIE || lives)
		report_clock(round, thread, counters,
			     (struct observed_thread_clock){ .state = wants_cpu ? STATE_RUNNABLE :
										  STATE_BLOCKED });
	if (!lives) {
		thread->reported = *counters;
		end_thread(round, thread, THREAD_ZOMBIE);
		return;
	}
	thread->phase = THREAD_ACTIVE;
	if (thread->process->is_held)
		return;
	if (has_run || wants_cpu)
		watch_list_add_children(&round->list, thread, round->horizon);
	if (wants_cpu) {
		if (round->interrupts)
			interrupt(round, thread);
		return;
	}

	/* A late poll may not give one wait the time of the others that have come and gone. */
	thread->at_rest = *counters;
	if (round->counts_waits)
		sample_blocked(round, thread, turns <= 1 ? span : LESSER(span, round->interval));
	else
		thread->phase = THREAD_PARKED;
}

void poll_thread(struct poll_round *round, struct watched_thread *thread)
{
	struct schedstat counters;
	bool exists = task_probe_schedstat(&thread->probe, &counters);
	bool is_still = exists && schedstat_equals(&counters, &thread->reported);

	/* The stack of a thread that does not move can wait until the queue has room for it. */
	if (!is_still || (thread->phase == THREAD_ACTIVE && lane_fullness(round->list.lane) < 90)) {
		thread->process->has_run = true;
		unpark(round, thread);
		if (exists)
			examine(round, thread, &counters);
		else
			end_thread(round, thread, THREAD_GONE);
	}
	thread->read_at = round->time;
}

/*
 * A thread that waits for a CPU is mostly found just after the call that woke it, or that woke
 * another. Such samples count only up to the system time that the kernel has measured.
 */
static bool is_fair_sample(struct watched_thread *thread, const struct ptrace_stop *stop,
			   bool was_on_cpu)
{
	if (!stop->is_after_syscall)
		return true;
	if (!was_on_cpu && thread->system_time_shown >= thread->status.system_time)
		return false;
	thread->system_time_shown += GREATER(thread->reported.ran - thread->sampled_until, 0);
	return true;
}

/* The thread is held only while its stack is copied. */
static void sample_halted(struct poll_round *round, struct watched_thread *thread,
			  const struct ptrace_stop *stop)
{
	struct watched_process *process = thread->process;
	struct observed_sample sample = { .cause = CAUSE_POLL,
					  .registers = &stop->registers,
					  .state = STATE_RUNNING };
	struct schedstat counters;
	uint64_t image = process->image;
	int64_t began = clock_now();
	bool was_read = task_probe_schedstat(&thread->probe, &counters);

	bool has_fresh_maps = proc_maps_follow_swaps(&process->maps, stop->tid, began);

	/* What is merely stale can wait until the thread runs again. */
	proc_maps_cover(&process->maps, stop->tid, registers_sp(&stop->registers), began);
	live_stack_read(&round->stack, &process->maps, stop->tid, stop->thread_pointer, &sample);
	capture_script(thread, &sample);
	tracer_release(round->tracer, stop);
	if (!was_read)
		return;

	bool was_on_cpu = counters.turns == thread->turns_when_interrupted;
	int64_t held = clock_now() - (was_on_cpu ? thread->interrupted_at : began);

	report_clock(round, thread, &counters,
		     (struct observed_thread_clock){ .held = round->counts_waits ? held : 0,
						     .state = STATE_RUNNABLE });
	thread->at_rest = counters;
	thread->spared_until = counters.ran + stop->respite;

	/* After an exec it is not known which program the stack belongs to. */
	read_status(round, thread, began);
	if (process->image != image || !is_fair_sample(thread, stop, was_on_cpu))
		return;
	if (!has_fresh_maps)
		proc_maps_refresh(&process->maps, stop->tid, registers_pc(&stop->registers), began);

	/* A library that has gone may have done so before the stop or after it. */
	if (!has_fresh_maps && process->maps.unloaded_at == began)
		return;
	thread->sampled_until = counters.ran;
	push_sample(round, thread, thread->reported_at, &sample);
}

void poll_halted_threads(struct poll_round *round)
{
	for (struct ptrace_stop stop; tracer_find_stop(round->tracer, &stop);) {
		struct watched_thread *thread = table_get(&round->list.by_tid, (uint32_t)stop.tid);

		if (thread && thread->phase == THREAD_ACTIVE &&
		    (stop.registers.known || stop.registers.foreign))
			sample_halted(round, thread, &stop);
		else
			tracer_release(round->tracer, &stop);
	}
}
