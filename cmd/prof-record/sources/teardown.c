#include "prof-record/sources/teardown.h"

#include <stdlib.h>

#include "base/clock.h"

/* A process is followed from the end of one of its threads until none has ended for this long. */
#define MEMORY_SPAN (2 * SECOND)

struct process_clock {
	int64_t counted;
	int64_t lead; /* the most that the clock has been ahead; valid once `read_time` is set */
	int64_t read_time;
	bool thread_ended;
};

void teardowns_deinit(struct teardowns *teardowns)
{
	TABLE_FOR_EACH(entry, &teardowns->processes)
		free(entry->pointer);
	table_deinit(&teardowns->processes);
}

void teardowns_count(struct teardowns *teardowns, int32_t pid, int64_t time, bool thread_ended)
{
	struct process_clock *process = table_get(&teardowns->processes, (uint32_t)pid);

	if (!process && !thread_ended)
		return;
	if (!process) {
		process = memory_allocate(1, sizeof(*process));
		table_put(&teardowns->processes, (uint32_t)pid, process);
	}
	process->counted += time;
	process->thread_ended |= thread_ended;
}

/* Returns by how much the lead has grown. */
static int64_t compare(struct process_clock *process, int32_t pid, int64_t time, size_t cpu_count)
{
	clockid_t clock;
	int64_t used = clock_getcpuclockid(pid, &clock) == 0 ? clock_read(clock) : 0;
	int64_t lead = used - process->counted;
	int64_t growth = 0;

	if (!used)
		return 0;
	if (process->read_time) {
		/* What its threads may have used since `time` has not been counted yet. */
		growth = lead - (clock_now() - time) * (int64_t)cpu_count - process->lead;
		process->lead += growth > 0 ? growth : 0;
	} else {
		process->lead = lead;
	}
	process->read_time = time;
	return growth;
}

void teardowns_settle(struct teardowns *teardowns, int64_t time, size_t cpu_count,
		      struct lane *lane)
{
	SCOPED(table) before = teardowns->processes;

	teardowns->processes = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before) {
		struct process_clock *process = entry->pointer;
		int32_t pid = (int32_t)entry->key;
		int64_t missed = process->thread_ended ? compare(process, pid, time, cpu_count) : 0;

		if (missed > 0)
			lane_push(lane, observation_of_gap(time, pid, pid, GAP_UNSAMPLED,
							   (uint64_t)missed));
		process->thread_ended = false;
		if (time - process->read_time < MEMORY_SPAN)
			table_put(&teardowns->processes, entry->key, process);
		else
			free(process);
	}
}
