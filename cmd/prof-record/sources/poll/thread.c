#include "prof-record/sources/poll/thread.h"

#include <errno.h>

#include "prof-record/sources/late_samples.h"
#include "unwind/idiom.h"

/*
 * The counters do not show that a thread has been woken until it gets a CPU. Its state does, at
 * several times the cost, and is read only for so long after it last ran.
 */
#define LIGHT_SLEEP SECOND

/* How far up a stack the frame of a signal handler is looked for. */
enum { MAX_HANDLER_STACK = 64 << 10 };

static int64_t max_weight(const struct visitor *visitor)
{
	int64_t period = visitor->census.period;

	return max_periods_per_sample(period) * period;
}

static void push_gap(struct visitor *visitor, const struct watched_thread *thread,
		     enum thread_state state, int64_t weight)
{
	if (weight <= 0)
		return;

	struct observation *gap = observation_of_gap(
		clock_now(), thread->probe.pid, thread->probe.tid, GAP_UNSAMPLED, (uint64_t)weight);
	gap->gap.state = state;
	lane_push(visitor->lane, gap);
}

/* The copies lie in the visitor's space, until the next call. */
static void copy_stacks(struct visitor *visitor, const struct watched_thread *thread, uint64_t top,
			struct observed_sample *sample)
{
	struct proc_maps *layout = &thread->process->layout;
	int32_t tid = thread->probe.tid;
	uint64_t sp = registers_sp(&sample->registers);

	sample->stack = proc_maps_copy_stack(layout, tid, sp, top, &visitor->stack_space);

	struct stack_copy nearest = sample->stack;
	if (nearest.size > MAX_HANDLER_STACK)
		nearest.size = MAX_HANDLER_STACK;
	uint64_t interrupted = idiom_interrupted_stack(arch_host(), &nearest, sp);
	if (interrupted)
		sample->continuation = proc_maps_copy_stack(layout, tid, interrupted, top,
							    &visitor->continuation_space);
}

/* Pushes the sample for the time that is owed. Returns whether sweeps may repeat it. */
static bool push_sample(struct visitor *visitor, struct watched_thread *thread,
			struct observed_sample sample, int64_t time)
{
	int64_t owed = time_account_draw(&thread->account, sample.state);
	int64_t weight = owed < max_weight(visitor) ? owed : max_weight(visitor);

	if (!weight)
		return false;

	struct observation *observation = observation_create(
		OBSERVED_SAMPLE, time, thread->probe.pid, thread->probe.tid,
		observation_room(sample.stack.size) + observation_room(sample.continuation.size));
	sample.stack.bytes = observation_attach(observation, sample.stack.bytes, sample.stack.size);
	sample.continuation.bytes = observation_attach(observation, sample.continuation.bytes,
						       sample.continuation.size);
	sample.weight = (uint64_t)weight;
	sample.flags = OBSERVED_STILL | (visitor->counts_waiting ? OBSERVED_REPEATABLE : 0);
	observation->sample = sample;
	thread->sampled_at = time;
	push_gap(visitor, thread, sample.state, owed - weight);
	return lane_push(visitor->lane, observation);
}

/* A thread waits for a CPU where it was preempted or woken, which its last sample is nearest to. */
static void push_wait(struct visitor *visitor, struct watched_thread *thread)
{
	int64_t time =
		thread->sampled_at > visitor->horizon ? thread->sampled_at : visitor->horizon;
	int64_t weight = time_account_draw(&thread->account, STATE_RUNNABLE);

	if (weight)
		lane_push(visitor->lane,
			  observation_of_sweep(time, thread->probe.pid,
					       &(struct observed_sweep){ .tids = &thread->probe.tid,
									 .count = 1,
									 .weight = (uint64_t)weight,
									 .is_runnable = true }));
}

static void note_refusal(struct visitor *visitor, const struct watched_thread *thread)
{
	visitor->refusals++;
	visitor->refused_pid = thread->probe.pid;
}

/* Reads the thread's status, and tells of what has changed. Returns false if it has ended. */
static bool catch_up(struct visitor *visitor, struct watched_thread *thread, int64_t time)
{
	struct watched_process *process = thread->process;
	struct task_status status;

	if (!procfs_read_status(process->pid, thread->probe.tid, &status))
		return false;

	bool has_executed = status.image && process->image && status.image != process->image;
	int64_t changed_at = time;
	if (has_executed) {
		/* As early as it can have been, for the new program may have set labels already. */
		changed_at = process->image_seen_at > visitor->horizon ? process->image_seen_at :
									 visitor->horizon;
		proc_maps_deinit(&process->layout);
	}
	if (visitor->tracer && (has_executed || strcmp(status.comm, thread->status.comm) != 0))
		lane_push(visitor->lane,
			  observation_of_name(has_executed ? OBSERVED_EXEC : OBSERVED_COMM,
					      changed_at, process->pid, thread->probe.tid,
					      status.comm));
	/* No new code runs without a page fault, even where it takes the place of old code. */
	process->layout.is_stale |= visitor->tracer && status.faults != thread->status.faults;
	process->image = status.image ? status.image : process->image;
	process->image_seen_at = time;
	process->is_held &= status.is_fresh_fork;
	/* One that is being reaped shows none. */
	process->parent = status.parent ? status.parent : process->parent;
	process->children.used = status.children_time;
	thread->status = status;
	return status.state != 'Z' && status.state != 'X';
}

static void enter(struct watched_thread *thread, const struct schedule_reading *reading)
{
	thread->process->own.counted += time_account_enter(&thread->account, reading);
}

static void sample_blocked(struct visitor *visitor, struct watched_thread *thread)
{
	struct proc_maps *layout = &thread->process->layout;
	struct blocked_syscall blockage;
	struct schedstat after;

	if (!task_probe_syscall(&thread->probe, &blockage)) {
		if (errno != EPERM && errno != EACCES)
			return;
		note_refusal(visitor, thread);
		push_gap(visitor, thread, STATE_BLOCKED,
			 time_account_draw(&thread->account, STATE_BLOCKED));
		return;
	}

	int64_t time = clock_now();
	struct observed_sample sample = {
		.registers = registers_from_sp_and_pc(blockage.sp, blockage.pc),
		.state = STATE_BLOCKED,
	};
	proc_maps_refresh(layout, thread->probe.tid, blockage.sp, time);
	copy_stacks(visitor, thread, 0, &sample);
	/* The same counters before and after prove that it lay still while it was copied. */
	if (!task_probe_schedstat(&thread->probe, &after) ||
	    !schedstat_equals(&after, &thread->account.schedule))
		return;

	sample.registers.foreign = proc_maps_are_32_bit(layout);
	sample.syscall =
		sample.registers.foreign ? NULL : arch_syscall_name(arch_host(), blockage.syscall);
	if (push_sample(visitor, thread, sample, time))
		thread->phase = THREAD_PARKED;
}

static void interrupt(struct visitor *visitor, struct watched_thread *thread)
{
	/* One that has not run since it was last at rest has nothing new to show. */
	if (schedstat_equals(&thread->account.schedule, &thread->at_rest) ||
	    thread->account.schedule.ran < thread->spared_until ||
	    tracer_awaits(visitor->tracer, thread->probe.tid))
		return;
	thread->turns_when_interrupted = thread->account.schedule.turns;
	if (!tracer_interrupt(visitor->tracer, thread->probe.pid, thread->probe.tid) &&
	    thread->account.on_cpu > max_weight(visitor)) {
		/* A thread that is ending refuses too, but not for long. */
		note_refusal(visitor, thread);
		push_gap(visitor, thread, STATE_RUNNING,
			 time_account_draw(&thread->account, STATE_RUNNING));
	}
	thread->interrupted_at = clock_now();
}

void visit_for_last_time(struct visitor *visitor, struct watched_thread *thread)
{
	struct time_account *account = &thread->account;

	if (visitor->counts_waiting) {
		push_wait(visitor, thread);
		/* Less may be running time that the counters have not shown. */
		if (account->off_cpu > SCHEDULE_LAG + account->period)
			push_gap(visitor, thread, STATE_BLOCKED, account->off_cpu);
	}
	/* It is reported with the time of threads that were never seen. */
	thread->process->own.counted -= account->on_cpu;
	account->on_cpu = account->off_cpu = account->waiting = 0;
}

static void end_thread(struct visitor *visitor, struct watched_thread *thread,
		       enum thread_phase phase)
{
	visit_for_last_time(visitor, thread);
	if (visitor->tracer && thread->phase != THREAD_ZOMBIE)
		lane_push(visitor->lane,
			  observation_create(OBSERVED_EXIT, clock_now(), thread->probe.pid,
					     thread->probe.tid, 0));
	thread->phase = phase;
	thread->status.comm[0] = '\0';
}

/* Returns what visit_thread() does. */
static bool examine(struct visitor *visitor, struct watched_thread *thread,
		    struct schedule_reading *reading, bool has_stirred)
{
	struct watched_process *process = thread->process;
	bool lives = catch_up(visitor, thread, clock_now());

	reading->ended = clock_now();
	reading->wants_cpu = thread->status.state == 'R';
	if (lives && thread->phase == THREAD_PARKED && !has_stirred && !reading->wants_cpu)
		return true;
	if (thread->phase == THREAD_OLD)
		thread->system_time_shown = thread->status.system_time;
	if (thread->phase == THREAD_OLD || process->is_held)
		time_account_restart(&thread->account, reading);
	else if (lives)
		enter(thread, reading);
	if (!lives) {
		time_account_restart(&thread->account, reading);
		end_thread(visitor, thread, THREAD_ZOMBIE);
		return false;
	}
	thread->phase = THREAD_ACTIVE;
	if (process->is_held)
		return false;
	if (has_stirred || reading->wants_cpu)
		census_add_children(&visitor->census, thread, visitor->previous_time);
	if (visitor->counts_waiting)
		push_wait(visitor, thread);
	if (reading->wants_cpu) {
		if (visitor->tracer)
			interrupt(visitor, thread);
		return false;
	}
	thread->at_rest = reading->schedule;
	if (visitor->counts_waiting)
		sample_blocked(visitor, thread);
	else
		thread->phase = THREAD_PARKED;
	return false;
}

bool visit_thread(struct visitor *visitor, struct watched_thread *thread)
{
	struct schedule_reading reading = { .began = visitor->time, .elapsed = visitor->elapsed };

	if (!task_probe_schedstat(&thread->probe, &reading.schedule)) {
		thread->process->has_stirred = true;
		end_thread(visitor, thread, THREAD_GONE);
		return false;
	}

	bool has_stirred = !schedstat_equals(&reading.schedule, &thread->account.schedule);
	if (has_stirred && thread->phase != THREAD_OLD)
		thread->stirred_at = visitor->time;
	if (!has_stirred && (thread->phase == THREAD_PARKED || thread->phase == THREAD_ZOMBIE)) {
		thread->account.read_at = visitor->time;
		if (thread->phase == THREAD_ZOMBIE || !visitor->counts_waiting)
			return false;
		if (visitor->time - thread->stirred_at > LIGHT_SLEEP)
			return true;
	} else {
		thread->process->has_stirred = true;
	}
	return examine(visitor, thread, &reading, has_stirred);
}

/*
 * A thread that waits for a CPU is mostly found just after the call that woke it, or that woke
 * another. Such samples count only up to the system time that the kernel has measured.
 */
static bool is_fair_sample(struct watched_thread *thread, const struct ptrace_stop *halt,
			   bool was_on_cpu)
{
	if (!halt->is_after_syscall)
		return true;
	if (!was_on_cpu && thread->system_time_shown >= thread->status.system_time)
		return false;
	thread->system_time_shown += thread->account.on_cpu > 0 ? thread->account.on_cpu : 0;
	return true;
}

/* The thread is held only while its stack is copied. */
static void sample_halted(struct visitor *visitor, struct watched_thread *thread,
			  const struct ptrace_stop *halt)
{
	struct watched_process *process = thread->process;
	struct schedule_reading reading = { .began = clock_now() };
	struct observed_sample sample = { .registers = halt->registers, .state = STATE_RUNNING };
	uint64_t image = process->image;
	bool was_read = task_probe_schedstat(&thread->probe, &reading.schedule);

	/* What is merely stale can wait until the thread runs again. */
	proc_maps_cover(&process->layout, halt->tid, registers_sp(&halt->registers), reading.began);
	copy_stacks(visitor, thread, halt->thread_pointer, &sample);
	tracer_release(visitor->tracer, halt);
	reading.ended = clock_now();
	if (!was_read)
		return;

	enter(thread, &reading);
	thread->at_rest = reading.schedule;
	thread->spared_until = reading.schedule.ran + halt->respite;
	bool was_on_cpu = reading.schedule.turns == thread->turns_when_interrupted;
	if (visitor->counts_waiting)
		time_account_excuse(&thread->account,
				    reading.ended -
					    (was_on_cpu ? thread->interrupted_at : reading.began));
	/* After an exec it is not known which program the stack belongs to. */
	catch_up(visitor, thread, reading.began);
	if (process->image != image || !is_fair_sample(thread, halt, was_on_cpu))
		return;
	proc_maps_refresh(&process->layout, halt->tid, registers_pc(&halt->registers),
			  reading.began);
	push_sample(visitor, thread, sample, reading.began);
}

void visit_halted_threads(struct visitor *visitor)
{
	for (struct ptrace_stop halt; tracer_find_stop(&halt);) {
		struct watched_thread *thread =
			table_get(&visitor->census.by_tid, (uint32_t)halt.tid);

		if (thread && thread->phase == THREAD_ACTIVE &&
		    (halt.registers.known || halt.registers.foreign))
			sample_halted(visitor, thread, &halt);
		else
			tracer_release(visitor->tracer, &halt);
	}
}
