#include "prof-record/sources/perf/process_clocks.h"

#include <stdlib.h>

#include "base/clock.h"

/* A process is forgotten when it has not run for this long. */
#define MEMORY_SPAN (2 * SECOND)

struct process_clock {
	int64_t read_time; /* 0 until the clock has been read */
	int64_t used;	   /* as the clock then said */
	int64_t unshown;   /* how far it has gained on the events, less what has been pushed */
	int64_t stolen;
	/* Since that reading. */
	int64_t counted;
	size_t active_threads;
	bool thread_ended;
};

void process_clocks_deinit(struct process_clocks *clocks)
{
	TABLE_FOR_EACH(entry, &clocks->processes)
		free(entry->pointer);
	table_deinit(&clocks->processes);
}

void process_clocks_count(struct process_clocks *clocks, struct thread_activity activity)
{
	struct process_clock *process = table_get(&clocks->processes, (uint32_t)activity.pid);

	if (!process) {
		process = memory_allocate(1, sizeof(*process));
		table_put(&clocks->processes, (uint32_t)activity.pid, process);
	}
	process->counted += activity.time;
	process->active_threads++;
	process->thread_ended |= activity.has_ended;
}

static int64_t scheduler_tick(void)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return tick.tv_nsec;
}

/* Returns the time that the events have missed. */
static int64_t compare(struct process_clock *process, int64_t used, int64_t time, size_t cpu_count)
{
	int64_t gain = used - process->used - process->counted;
	int64_t running = (int64_t)(process->active_threads < cpu_count ? process->active_threads :
									  cpu_count);

	/* The clock lags by up to a tick for each thread that is on a CPU. */
	if (-gain > running * scheduler_tick())
		process->stolen = -gain;
	else
		process->unshown += gain;

	/* What its threads may have used since `time` has not been counted yet. */
	int64_t missed = process->unshown - (clock_now() - time) * running;
	if (missed <= 0)
		return 0;
	process->unshown -= missed;
	return process->thread_ended ? missed : 0;
}

static int64_t settle(struct process_clock *process, int32_t pid, int64_t time, size_t cpu_count)
{
	int64_t used = clock_cpu_time_of(pid);
	int64_t missed = used && process->read_time ? compare(process, used, time, cpu_count) : 0;

	*process = (struct process_clock){ used ? time : 0, used, process->unshown,
					   .stolen = process->stolen };
	return missed;
}

void process_clocks_settle(struct process_clocks *clocks, int64_t time, size_t cpu_count,
			   struct lane *lane)
{
	SCOPED(table) before = clocks->processes;

	clocks->processes = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before) {
		struct process_clock *process = entry->pointer;
		int32_t pid = (int32_t)entry->key;

		process->stolen = 0;
		int64_t missed =
			process->active_threads ? settle(process, pid, time, cpu_count) : 0;

		if (missed)
			lane_push(lane, observation_of_gap(time, pid, pid, GAP_UNSAMPLED,
							   (uint64_t)missed));
		if (time - process->read_time < MEMORY_SPAN)
			table_put(&clocks->processes, entry->key, process);
		else
			free(process);
	}
}

int64_t process_clocks_take_stolen(struct process_clocks *clocks, int32_t pid, int64_t amount)
{
	struct process_clock *process = table_get(&clocks->processes, (uint32_t)pid);

	if (!process || amount <= 0)
		return 0;
	if (amount > process->stolen)
		amount = process->stolen;
	process->stolen -= amount;
	return amount;
}
