/* For threads that must act on time beside busy ones. Samplers use it too, and link nothing. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/*
 * Asks the scheduler for a short time slice, which needs no privilege, so that this thread preempts
 * busy ones sooner when it wakes. Its priority is unchanged.
 */
static inline void request_short_time_slice(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice, deadline, period;
	} attributes = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0)
		return;
	attributes.slice = 100 * MICROSECOND;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}
