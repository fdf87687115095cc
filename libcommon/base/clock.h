/* Time, always in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* The clock that every source of samples uses. */
static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The clock of all the threads that a process has had, as clock_getcpuclockid(3) makes it. */
static inline clockid_t clock_of_process(int32_t pid)
{
	enum { CPUCLOCK_SCHED = 2 };

	return (clockid_t)(~(uint32_t)pid << 3 | CPUCLOCK_SCHED);
}
