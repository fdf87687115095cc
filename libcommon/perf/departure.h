/* Tells from the switch records whether a thread has left its CPU at the instant of its sample. */
#pragma once

#include "base/clock.h"
#include "perf/ring.h"

/* In the kernel, a thread is preempted only when its system call or its fault is over. */
#define KERNEL_DELAY_LIMIT (2 * MILLISECOND)

/* How a thread has left its CPU after a sample. */
struct departure {
	enum thread_state state; /* STATE_UNKNOWN if it was sampled in its own code first */
	int64_t time;
	int64_t delay; /* since its last sample */
	bool is_from_kernel;
};

/* `rest` is a scan of the records that follow `sample` in its ring. */
struct departure departure_find(const struct perf_record *sample, struct ring_scan rest);

/* Lowers `least_delay` to that of `departure`, if that is a preemption in the thread's own code. */
void departure_note_delay(struct departure departure, int64_t *least_delay);

/* Whether the thread's own code has not moved since its sample. `least_delay` may be 0. */
bool departure_is_immediate(struct departure departure, int64_t least_delay);
