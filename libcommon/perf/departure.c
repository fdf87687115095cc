#include "perf/departure.h"

/*
 * A thread that leaves its CPU later than this after its sample has most likely run on. A slow
 * machine takes longer for the same steps, which shows in the least delay that it has had.
 */
#define USUAL_DELAY_LIMIT (40 * MICROSECOND)
enum { DELAY_SPREAD = 3 };

static bool is_in_kernel(const struct perf_record *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* Later samples in the same system call are skipped, since the thread's own code has not moved. */
struct departure departure_find(const struct perf_record *sample, struct ring_scan rest)
{
	const struct perf_record *next = &rest.record;
	int64_t sampled_at = sample->time;

	while (ring_scan_next(&rest)) {
		if (next->event_id != sample->event_id)
			continue;
		if (perf_record_is_switch(next) && next->tid == sample->tid)
			return (struct departure){ perf_record_state(next), next->time,
						   next->time - sampled_at, is_in_kernel(sample) };
		if (next->type != PERF_RECORD_SAMPLE)
			continue;
		if (!is_in_kernel(sample) || !is_in_kernel(next) || next->tid != sample->tid)
			break;
		sampled_at = next->time;
	}
	return (struct departure){ .state = STATE_UNKNOWN };
}

void departure_note_delay(struct departure departure, int64_t *least_delay)
{
	if (departure.state == STATE_RUNNABLE && !departure.is_from_kernel)
		*least_delay = MIN(*least_delay, departure.delay);
}

bool departure_is_immediate(struct departure departure, int64_t least_delay)
{
	if (departure.delay > KERNEL_DELAY_LIMIT)
		return false;
	if (departure.is_from_kernel)
		return departure.state == STATE_RUNNABLE || departure.state == STATE_BLOCKED;
	return departure.state == STATE_RUNNABLE &&
	       departure.delay <= MAX(USUAL_DELAY_LIMIT, DELAY_SPREAD * least_delay);
}
