#include "prof-record/target/sampler/thread_times.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/late_samples.h"

void thread_times_init(struct thread_times *times)
{
	times->tid = gettid();
	pthread_getcpuclockid(pthread_self(), &times->clock);
	thread_times_reset(times);
}

void thread_times_reset(struct thread_times *times)
{
	*times = (struct thread_times){ .tid = times->tid,
					.clock = times->clock,
					.cpu_time = clock_read(times->clock) };
}

struct thread_status {
	bool wants_cpu; /* false only if the kernel says that it sleeps */
	uint64_t sleeps;
};

static struct thread_status read_status(int32_t tid)
{
	static const char state_field[] = "\nState:\t";
	static const char sleeps_field[] = "\nvoluntary_ctxt_switches:";
	char text[8192];

	snprintf(text, sizeof(text), "/proc/self/task/%d/status", tid);

	int file = open(text, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return (struct thread_status){ .wants_cpu = true };

	ssize_t size = read(file, text, sizeof(text) - 1);
	close(file);
	text[size > 0 ? size : 0] = '\0';

	const char *state = strstr(text, state_field);
	const char *sleeps = strstr(text, sleeps_field);
	return (struct thread_status){
		.wants_cpu = !state || state[strlen(state_field)] == 'R',
		.sleeps = sleeps ? strtoull(sleeps + strlen(sleeps_field), NULL, 10) : 0,
	};
}

/* If so, there is no need to ask the kernel. */
static bool was_busy(const struct tick *tick, int64_t spent)
{
	return tick->count && spent >= tick->count * tick->period / 16 * 15;
}

/* Takes whole periods out of the unassigned time, so that jitter does not make them uneven. */
static uint32_t assign_cpu_time(struct thread_times *times, const struct tick *tick)
{
	int64_t count = (times->unassigned + tick->period / 2) / tick->period;

	if (tick->counts_wall_time && count > tick->count)
		count = tick->count;
	times->unassigned -= count * tick->period;
	return (uint32_t)count;
}

/*
 * CPU time is charged only at a tick that finds the thread at work, or its sleeps would be blamed.
 * A runnable thread may still be inside a sleep's call, unless it has run since it was woken.
 */
static uint32_t count_cpu_time(struct thread_times *times, const struct tick *tick, int64_t spent)
{
	times->needs_recheck = false;
	if (times->unassigned < tick->period / 2 || !spent)
		return 0;
	if (was_busy(tick, spent))
		return assign_cpu_time(times, tick);

	struct thread_status status = read_status(times->tid);
	bool has_slept = status.sleeps != times->sleeps || !times->wanted_cpu;

	times->sleeps = status.sleeps;
	times->wanted_cpu = status.wants_cpu;
	times->needs_recheck = status.wants_cpu && has_slept && tick->count;
	return status.wants_cpu && !has_slept ? assign_cpu_time(times, tick) : 0;
}

/* One reading stands for only so many periods. Returns those, and enters the rest as `unseen`. */
static uint32_t set_aside(struct thread_times *times, const struct tick *tick, enum activity unseen,
			  uint32_t count)
{
	uint32_t limit = (uint32_t)max_periods_per_sample(tick->period);

	if (count <= limit)
		return count;
	times->periods[unseen] += count - limit;
	return limit;
}

/* Enters the periods of waiting, and returns the rest. */
static uint32_t count_wall_time(struct thread_times *times, const struct tick *tick, int64_t spent,
				bool awaits_lock)
{
	times->wanted_cpu = was_busy(tick, spent) ||
			    ((spent || times->wanted_cpu) && read_status(times->tid).wants_cpu);

	uint32_t running = times->wanted_cpu ? assign_cpu_time(times, tick) : 0;
	uint32_t waiting = tick->count - running;
	enum activity sleep = awaits_lock ? ACTIVITY_AWAITING_LOCK : ACTIVITY_BLOCKED;

	/* A thread that has not run was in one place all along, however late the tick. */
	times->periods[times->wanted_cpu ? ACTIVITY_RUNNABLE : sleep] +=
		spent ? set_aside(times, tick, ACTIVITY_WAITING_UNSEEN, waiting) : waiting;
	return running;
}

void thread_times_tick(struct thread_times *times, const struct tick *tick, int64_t cpu_time,
		       bool awaits_lock)
{
	int64_t spent = cpu_time > times->cpu_time ? cpu_time - times->cpu_time : 0;

	times->cpu_time = cpu_time;
	times->unassigned += spent;

	uint32_t running = tick->counts_wall_time ?
				   count_wall_time(times, tick, spent, awaits_lock) :
				   count_cpu_time(times, tick, spent);
	times->periods[tick->is_collecting ? ACTIVITY_COLLECTING : ACTIVITY_RUNNING] +=
		set_aside(times, tick, ACTIVITY_RUNNING_UNSEEN, running);
}

uint32_t thread_times_total(const struct thread_times *times)
{
	uint32_t total = 0;

	for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
		total += times->periods[activity];
	return total;
}
