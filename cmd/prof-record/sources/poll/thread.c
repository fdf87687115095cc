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
	queue_push(round->list.queue, observation);
}

static void push_sample(const struct poll_round *round, const struct task *thread, int64_t time,
			const struct observed_sample *sample)
{
	push(round, observation_of_sample(time, thread->process->pid, thread->tid, sample));
}

/* Reads the thread's status, and tells of what has changed. Returns false if it has ended. */
static bool read_status(struct poll_round *round, struct task *thread, int64_t time)
{
	struct process *process = thread->process;
	struct task_status status;

	if (!procfs_read_status(round->list.host, process->pid, thread->tid, &status))
		return false;

	if (!watch_list_notice_exec(&round->list, process, &status, time, round->horizon) &&
	    strcmp(status.comm, thread->polled.status.comm) != 0)
		push(round, observation_of_name(OBSERVED_COMM, time, process->pid, thread->tid,
						status.comm));

	/* No new code runs without a page fault, even where it takes the place of old code. */
	process->maps.is_stale |= status.faults != thread->polled.status.faults;
	process->polled.is_held &= status.is_fresh_fork;
	/* One that is being reaped shows none. */
	process->polled.parent = status.parent ? status.parent : process->polled.parent;
	thread->polled.status = status;
	return status.state != 'Z' && status.state != 'X';
}

static void report_clock(const struct poll_round *round, struct task *thread,
			 const struct schedstat *counters, struct observed_thread_clock clock)
{
	int64_t now = host_now(round->list.host);
	struct observation *observation =
		observation_create(OBSERVED_THREAD_CLOCK, now, thread->process->pid, thread->tid);

	clock.ran = counters->ran - thread->polled.reported.ran;
	clock.waited = counters->waited - thread->polled.reported.waited;

	/* A thread that calls exec takes over its leader's id, and brings its own counters. */
	if (clock.ran < 0 || counters->turns < thread->polled.reported.turns ||
	    clock.ran > now - thread->polled.reported_at + SCHEDSTAT_LAG + MAX_BACKLOG)
		clock.ran = clock.waited = 0;

	/* While it waited for a CPU after its waking, it was still taken to be blocked. */
	if (thread->polled.phase == POLLED_ASLEEP)
		clock.waited = LESSER(clock.waited, now - thread->polled.reported_at - clock.ran);
	observation->thread_clock = clock;
	push(round, observation);
	thread->polled.reported = *counters;
	thread->polled.reported_at = now;
}

static void sample_blocked(struct poll_round *round, struct task *thread, int64_t weight)
{
	AUTO_FREE struct observation *observation = capture_blocked(
		&round->capture, thread,
		(struct observed_sample){
			.cause = CAUSE_POLL, .weight = weight, .state = STATE_BLOCKED },
		false);
	struct schedstat after;

	/* The same counters before and after prove that it lay still while it was copied. */
	if (!observation || !task_probe_schedstat(&thread->polled.probe, &after) ||
	    !schedstat_equals(&after, &thread->polled.reported))
		return;
	if (observation->sample.gap)
		round->refused_pid = thread->process->pid;
	push(round, TAKE(observation));
	thread->polled.phase = POLLED_ASLEEP;
}

static void interrupt(struct poll_round *round, struct task *thread)
{
	int64_t ran = thread->polled.reported.ran;

	/* One that has not run since it was last at rest has nothing new to show. */
	if (schedstat_equals(&thread->polled.reported, &thread->polled.at_rest) ||
	    ran < thread->polled.spared_until ||
	    (thread->polled.status.is_fresh_fork && thread->tid == thread->process->pid &&
	     ran < FORK_RESPITE) ||
	    tracer_awaits(round->tracer, thread->tid))
		return;
	thread->polled.turns_when_interrupted = thread->polled.reported.turns;

	/* A thread that is ending refuses too, but not for long. */
	if (!tracer_interrupt(round->tracer, thread->process->pid, thread->tid) &&
	    ran - thread->polled.sampled_until > MAX_BACKLOG) {
		round->refused_pid = thread->process->pid;
		thread->polled.sampled_until = ran;
		push_sample(round, thread, host_now(round->list.host),
			    &(struct observed_sample){ .cause = CAUSE_POLL,
						       .gap = GAP_UNSAMPLED,
						       .state = STATE_RUNNING });
	}
	thread->polled.interrupted_at = host_now(round->list.host);
}

static void end_thread(const struct poll_round *round, struct task *thread, enum polled_phase phase)
{
	if (thread->polled.phase != POLLED_ZOMBIE) {
		struct observation *exit =
			observation_create(OBSERVED_EXIT, host_now(round->list.host),
					   thread->process->pid, thread->tid);

		exit->parent.pid = thread->process->polled.parent;
		if (thread->tid == thread->process->pid)
			thread->process->polled.leader_ended_at = exit->time;
		push(round, exit);
	}
	thread->polled.phase = phase;
	if (phase == POLLED_NOT)
		task_probe_deinit(&thread->polled.probe);
	thread->polled.status.comm[0] = '\0';
}

/* Ends the wait of a parked thread when it was last seen to lie still. */
static void unpark(const struct poll_round *round, struct task *thread)
{
	if (thread->polled.phase != POLLED_ASLEEP)
		return;
	thread->polled.reported_at = GREATER(thread->polled.read_at, thread->polled.reported_at);
	if (round->counts_waits)
		push(round, observation_of_state(OBSERVED_SWITCH, thread->polled.reported_at,
						 thread->process->pid, thread->tid, STATE_RUNNING));
}

static void examine(struct poll_round *round, struct task *thread, const struct schedstat *counters)
{
	int64_t turns = counters->turns - thread->polled.reported.turns;
	bool has_run = !schedstat_equals(counters, &thread->polled.reported);
	int64_t now = host_now(round->list.host);
	int64_t span = now - thread->polled.reported_at;
	bool lives = read_status(round, thread, now);
	bool wants_cpu = thread->polled.status.state == 'R';

	if (thread->polled.phase != POLLED_ZOMBIE || lives)
		report_clock(round, thread, counters,
			     (struct observed_thread_clock){ .state = wants_cpu ? STATE_RUNNABLE :
										  STATE_BLOCKED });
	if (!lives) {
		thread->polled.reported = *counters;
		end_thread(round, thread, POLLED_ZOMBIE);
		return;
	}
	thread->polled.phase = POLLED_ACTIVE;
	if (thread->process->polled.is_held)
		return;
	if (has_run || wants_cpu)
		watch_list_add_children(&round->list, thread, round->horizon);
	if (wants_cpu) {
		if (round->interrupts)
			interrupt(round, thread);
		return;
	}

	/* A late poll may not give one wait the time of the others that have come and gone. */
	thread->polled.at_rest = *counters;
	if (round->counts_waits)
		sample_blocked(round, thread, turns <= 1 ? span : LESSER(span, round->interval));
	else
		thread->polled.phase = POLLED_ASLEEP;
}

void poll_thread(struct poll_round *round, struct task *thread)
{
	struct schedstat counters;
	bool exists = task_probe_schedstat(&thread->polled.probe, &counters);
	bool is_still = exists && schedstat_equals(&counters, &thread->polled.reported);

	/* The stack of a thread that does not move can wait until the queue has room for it. */
	if (!is_still ||
	    (thread->polled.phase == POLLED_ACTIVE && queue_fullness(round->list.queue) < 90)) {
		thread->process->polled.has_run = true;
		unpark(round, thread);
		if (exists)
			examine(round, thread, &counters);
		else
			end_thread(round, thread, POLLED_NOT);
	}
	thread->polled.read_at = round->time;
}

/*
 * A thread that waits for a CPU is mostly found just after the call that woke it, or that woke
 * another. Such samples count only up to the system time that the kernel has measured.
 */
static bool is_fair_sample(struct task *thread, const struct ptrace_stop *stop, bool was_on_cpu)
{
	if (!stop->is_after_syscall)
		return true;
	if (!was_on_cpu && thread->polled.system_time_shown >= thread->polled.status.system_time)
		return false;
	thread->polled.system_time_shown +=
		GREATER(thread->polled.reported.ran - thread->polled.sampled_until, 0);
	return true;
}

/* The thread is held only while its stack is copied. */
static void sample_halted(struct poll_round *round, struct task *thread,
			  const struct ptrace_stop *stop)
{
	struct process *process = thread->process;
	struct observed_sample sample = { .cause = CAUSE_POLL,
					  .registers = &stop->registers,
					  .state = STATE_RUNNING };
	struct schedstat counters;
	uint64_t image = process->polled.image;
	int64_t began = host_now(round->list.host);
	bool was_read = task_probe_schedstat(&thread->polled.probe, &counters);

	bool has_fresh_maps = proc_maps_follow_swaps(&process->maps, stop->tid, began);

	/* What is merely stale can wait until the thread runs again. */
	proc_maps_cover(&process->maps, stop->tid, registers_sp(&stop->registers), began);
	live_stack_read(&round->capture.stack, &process->maps, stop->tid, stop->thread_pointer,
			&sample);
	AUTO_FREE struct observation *observation = capture_task(&round->capture, thread, sample);

	tracer_release(round->tracer, stop);
	if (!was_read)
		return;

	bool was_on_cpu = counters.turns == thread->polled.turns_when_interrupted;
	int64_t held =
		host_now(round->list.host) - (was_on_cpu ? thread->polled.interrupted_at : began);

	report_clock(round, thread, &counters,
		     (struct observed_thread_clock){ .held = round->counts_waits ? held : 0,
						     .state = STATE_RUNNABLE });
	thread->polled.at_rest = counters;
	thread->polled.spared_until = counters.ran + stop->respite;

	/* After an exec it is not known which program the stack belongs to. */
	read_status(round, thread, began);
	if (process->polled.image != image || !is_fair_sample(thread, stop, was_on_cpu))
		return;
	if (!has_fresh_maps)
		proc_maps_refresh(&process->maps, stop->tid, registers_pc(&stop->registers), began);

	/* A library that has gone may have done so before the stop or after it. */
	if (!has_fresh_maps && process->maps.unloaded_at == began)
		return;
	thread->polled.sampled_until = counters.ran;
	observation->time = thread->polled.reported_at;
	push(round, TAKE(observation));
}

void poll_halted_threads(struct poll_round *round)
{
	for (struct ptrace_stop stop; tracer_find_stop(round->tracer, &stop);) {
		struct task *thread = task_table_find(round->list.tasks, stop.tid);

		if (thread && thread->polled.phase == POLLED_ACTIVE &&
		    (stop.registers.known || stop.registers.foreign))
			sample_halted(round, thread, &stop);
		else
			tracer_release(round->tracer, &stop);
	}
}
