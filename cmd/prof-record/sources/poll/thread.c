/* What the polling source does with one thread: reads its counters, and takes its stack. */
#include "base/clock.h"
#include "prof-record/sources/poll/source.h"

/*
 * A set-user-ID program gets no privilege if its exec begins while the thread is seized. Most execs
 * come soon after a fork, so a new process is left alone for this much of its CPU time.
 */
#define FORK_GRACE_TIME (3 * MILLISECOND)

/* A thread that is woken in vain has gone back to sleep well within this time. */
#define SPURIOUS_WAKEUP_TIME (50 * MICROSECOND)

void poll_report_clock(const struct poller *poller, struct task *thread, int64_t time,
		       enum thread_state state, int64_t halted_at)
{
	const struct schedstat *counters = &thread->polled.counters;
	struct observation *observation =
		observation_create(OBSERVED_THREAD_CLOCK, time, thread->process->pid, thread->tid);

	observation->thread_clock = (struct observed_thread_clock){
		.ran = counters->ran,
		.waited = counters->waited,
		.turns = counters->turns,
		.system_time = thread->polled.status.system_time,
		.halted_at = halted_at,
		.state = state,
	};
	queue_push(poller->queue, observation);
	thread->polled.read_at = time;
}

/* Reads the thread's status, and tells of what has changed. Returns false if it has ended. */
static bool read_status(struct poller *poller, struct task *thread, int64_t time)
{
	struct process *process = thread->process;
	struct task_status status;

	if (!procfs_read_status(poller->host, process->pid, thread->tid, &status))
		return false;

	if (!watch_list_notice_exec(poller, process, &status, time) &&
	    strcmp(status.comm, thread->polled.status.comm) != 0)
		queue_push(poller->queue, observation_of_name(OBSERVED_COMM, time, process->pid,
							      thread->tid, status.comm));

	/* No new code runs without a page fault, even where it takes the place of old code. */
	process->maps.is_stale |= status.faults != thread->polled.status.faults;
	process->polled.is_held &= status.is_fresh_fork;
	/* One that is being reaped shows none. */
	process->polled.parent = status.parent ? status.parent : process->polled.parent;
	thread->polled.status = status;
	return !status.has_ended;
}

/* After a halt, the kernel goes on with a wait that has a timeout under this name. */
static bool is_continuation(const char *syscall)
{
	return syscall && !strcmp(syscall, "restart_syscall");
}

static void sample_blocked(struct poller *poller, struct task *thread)
{
	AUTO_FREE struct observation *observation = capture_blocked(
		&poller->capture, thread,
		(struct observed_sample){ .cause = CAUSE_POLL, .state = STATE_BLOCKED }, false);
	struct schedstat after;

	/* The same counters before and after prove that it stayed off-CPU while it was copied. */
	if (!observation || !task_probe_schedstat(&thread->polled.probe, &after) ||
	    !schedstat_equals(&after, &thread->polled.counters))
		return;
	if (observation->sample.gap)
		poller->refused_pid = thread->process->pid;
	if (is_continuation(observation->sample.syscall) && thread->polled.halted_syscall)
		observation->sample.syscall = thread->polled.halted_syscall;
	queue_push(poller->queue, TAKE(observation));
	thread->polled.phase = POLLED_ASLEEP;
}

/*
 * Whether the thread may still be in the call that a halt has restarted, and have been woken only
 * in vain since. If that call were restarted again and again, its timeout would never run out.
 */
static bool may_be_in_restarted_call(const struct polled_task *polled)
{
	int64_t turns = polled->counters.turns - polled->at_restart.turns;

	return polled->at_restart.turns &&
	       polled->status.user_time == polled->user_time_at_restart &&
	       polled->counters.ran - polled->at_restart.ran < (turns + 1) * SPURIOUS_WAKEUP_TIME;
}

static void interrupt(const struct poller *poller, struct task *thread)
{
	struct polled_task *polled = &thread->polled;
	bool is_new_process = polled->status.is_fresh_fork && thread->tid == thread->process->pid &&
			      polled->counters.ran < FORK_GRACE_TIME;

	/* One that has not run since it was last at rest has nothing new to show. */
	if (schedstat_equals(&polled->counters, &polled->at_rest) || is_new_process ||
	    may_be_in_restarted_call(polled) ||
	    (polled->is_interrupted && schedstat_equals(&polled->counters, &polled->at_interrupt)))
		return;
	polled->at_interrupt = polled->counters;
	polled->is_interrupted = true;
	tracer_interrupt(&poller->tracer, thread->process->pid, thread->tid);
}

static void end_thread(const struct poller *poller, struct task *thread, enum polled_phase phase)
{
	if (thread->polled.phase != POLLED_ZOMBIE) {
		struct observation *exit = observation_create(OBSERVED_EXIT, host_now(poller->host),
							      thread->process->pid, thread->tid);

		exit->parent.pid = thread->process->polled.parent;
		if (thread->tid == thread->process->pid)
			thread->process->polled.leader_ended_at = exit->time;
		queue_push(poller->queue, exit);
	}
	thread->polled.phase = phase;
	if (phase == POLLED_NOT)
		task_probe_deinit(&thread->polled.probe);
	thread->polled.status.comm[0] = '\0';
}

static void examine(struct poller *poller, struct task *thread, const struct schedstat *counters)
{
	struct polled_task *polled = &thread->polled;
	bool has_run = !schedstat_equals(counters, &polled->counters);
	int64_t now = host_now(poller->host);
	bool lives = read_status(poller, thread, now);
	bool wants_cpu = polled->status.state == 'R' ||
			 (polled->status.state == 't' && polled->is_interrupted);

	polled->counters = *counters;
	if (polled->phase != POLLED_ZOMBIE || lives)
		poll_report_clock(poller, thread, now, wants_cpu ? STATE_RUNNABLE : STATE_BLOCKED,
				  0);
	if (!lives) {
		end_thread(poller, thread, POLLED_ZOMBIE);
		return;
	}
	polled->phase = POLLED_ACTIVE;
	if (thread->process->polled.is_held)
		return;
	if (has_run || wants_cpu)
		watch_list_add_children(poller, thread);
	if (wants_cpu) {
		if (poller->interrupts && polled->status.state == 'R')
			interrupt(poller, thread);
		return;
	}
	polled->at_rest = *counters;
	polled->is_interrupted = false;
	if (poller->counts_waits)
		sample_blocked(poller, thread);
	else
		polled->phase = POLLED_ASLEEP;
}

void poll_thread(struct poller *poller, struct task *thread)
{
	struct polled_task *polled = &thread->polled;
	struct schedstat counters;
	bool exists = task_probe_schedstat(&polled->probe, &counters);

	/* The stack of a thread that does not move can wait until the queue has room for it. */
	if (exists && schedstat_equals(&counters, &polled->counters) &&
	    (polled->phase != POLLED_ACTIVE || queue_fullness(poller->queue) >= 90)) {
		polled->read_at = MAX(polled->read_at, poller->time);
		return;
	}
	thread->process->polled.has_run = true;

	/* A sleep has ended when the thread was last seen off-CPU. That bounds its counters. */
	if (polled->phase == POLLED_ASLEEP)
		queue_push(poller->queue,
			   observation_of_state(OBSERVED_SWITCH, polled->read_at,
						thread->process->pid, thread->tid, STATE_RUNNING));
	if (exists)
		examine(poller, thread, &counters);
	else
		end_thread(poller, thread, POLLED_NOT);
}

/* Copies the stack and releases the thread. Returns NULL if the tracer has done so first. */
static struct observation *capture_halted(struct poller *poller, struct task *thread,
					  const struct ptrace_stop *stop, int64_t time)
{
	struct proc_maps *maps = &thread->process->maps;
	struct observed_sample sample = { .cause = CAUSE_POLL,
					  .registers = &stop->registers,
					  .state = STATE_RUNNING,
					  .flags = stop->is_after_syscall ? OBSERVED_AFTER_SYSCALL :
									    0 };

	/* To keep the halt short, maps that are merely stale are read again only after it. */
	proc_maps_cover(maps, stop->tid, registers_sp(&stop->registers), time);
	live_stack_read(&poller->capture.stack, maps, stop->tid, stop->thread_pointer, &sample);

	AUTO_FREE struct observation *observation = capture_task(&poller->capture, thread, sample);

	tracer_release(&poller->tracer, stop);
	return observation->time < stop->deadline ? TAKE(observation) : NULL;
}

static void sample_halted(struct poller *poller, struct task *thread,
			  const struct ptrace_stop *stop)
{
	struct polled_task *polled = &thread->polled;
	struct process *process = thread->process;
	uint64_t image = process->polled.image;
	int64_t began = host_now(poller->host);
	bool was_read = task_probe_schedstat(&polled->probe, &polled->counters);
	bool was_on_cpu = polled->counters.turns == polled->at_interrupt.turns;
	bool has_fresh_maps = proc_maps_follow_swaps(&process->maps, stop->tid, began);
	AUTO_FREE struct observation *observation = capture_halted(poller, thread, stop, began);

	read_status(poller, thread, began);
	polled->at_rest = polled->counters;

	const char *syscall = arch_syscall_name(poller->host->arch, stop->syscall);

	if (stop->is_after_syscall && stop->syscall >= 0 && !is_continuation(syscall))
		polled->halted_syscall = syscall;
	if (stop->has_restarted_syscall) {
		polled->at_restart = polled->counters;
		polled->user_time_at_restart = polled->status.user_time;
	}
	if (!was_read || !observation)
		return;
	poll_report_clock(poller, thread, observation->time, STATE_RUNNABLE,
			  was_on_cpu || !stop->interrupted_at ? stop->interrupted_at : began);

	/* After an exec it is not known which program the stack belongs to. */
	if (process->polled.image != image)
		return;
	if (!has_fresh_maps)
		proc_maps_refresh(&process->maps, stop->tid, registers_pc(&stop->registers), began);

	/* If a library has just been unloaded, it is not known whether the stack had its code. */
	if (!has_fresh_maps && process->maps.unloaded_at == began)
		return;
	observation->sample.flags |= was_on_cpu ? 0 : OBSERVED_OFF_CPU;
	queue_push(poller->queue, TAKE(observation));
}

static void report_refusal(struct poller *poller, const struct task *thread)
{
	struct observed_sample gap = { .cause = CAUSE_POLL,
				       .gap = GAP_UNSAMPLED,
				       .state = STATE_RUNNING };

	poller->refused_pid = thread->process->pid;
	queue_push(poller->queue, observation_of_sample(host_now(poller->host),
							thread->process->pid, thread->tid, &gap));
}

void poll_halted_threads(struct poller *poller)
{
	for (struct ptrace_stop stop; tracer_find_stop(&poller->tracer, &stop);) {
		struct task *thread = task_table_find(poller->tasks, stop.tid);

		if (!thread || thread->polled.phase != POLLED_ACTIVE) {
			tracer_release(&poller->tracer, &stop);
			continue;
		}
		/* A thread that is ending refuses too, but only once. */
		if (!stop.is_refused)
			sample_halted(poller, thread, &stop);
		else if (thread->polled.has_refused)
			report_refusal(poller, thread);
		thread->polled.has_refused = stop.is_refused;
		thread->polled.is_interrupted = false;
	}
}
