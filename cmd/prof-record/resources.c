#include "prof-record/resources.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include "prof-record/short_turns.h"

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
 * The kernel's buffers last a few milliseconds, and a busy target has many threads ahead of the
 * recorder's. Root may go before them; anyone may ask for short turns, which come sooner.
 * A priority that the caller chose stands. Threads started later inherit all this.
 */
static void ask_for_prompt_turns(void)
{
	if (sched_getscheduler(0) != SCHED_OTHER || getpriority(PRIO_PROCESS, 0) != 0)
		return;
	ask_for_short_turns();
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

/* The queue fills and empties five times a second, and must not fault its pages in anew each time.
 */
static void keep_freed_memory(void)
{
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

void resources_claim(void)
{
	keep_freed_memory();
	raise_descriptor_limit();
	ask_for_prompt_turns();
}
