#include "host/limits.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "host/time_slice.h"

/* Sources need descriptors for each thread, and perf events for each CPU as well. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/*
 * The kernel's rings last a few milliseconds, and a busy target has many threads ahead of the
 * recorder's. Root may go before them, and anyone may ask for a short time slice. A priority that
 * the caller chose stands.
 */
static void raise_priority(void)
{
	if (sched_getscheduler(0) != SCHED_OTHER || getpriority(PRIO_PROCESS, 0) != 0)
		return;
	request_short_time_slice();
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

/* The queue fills and empties five times a second, and must not fault its pages in each time. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

void limits_raise(void)
{
	keep_freed_memory();
	raise_descriptor_limit();
	raise_priority();
}

/* The kernel hands out the lowest free number, so that tells how many are in use. */
bool limits_have_spare_descriptors(void)
{
	AUTO_CLOSE int next = open("/", O_PATH | O_CLOEXEC);

	return next >= 0 && next < getdtablesize() / 4 * 3 - RESERVED_DESCRIPTORS;
}
