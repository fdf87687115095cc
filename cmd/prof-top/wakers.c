#include "wakers.h"

#include <fnmatch.h>

/* The first pattern that matches the system call holds. */
static const struct {
	const char *patterns[8];
	const char *cause;
} causes[] = {
	{ { "*nanosleep" }, "timer" },
	{ { "*sync*", "pread*", "pwrite*", "io_*getevents" }, "disk I/O" },
	{ { "read*", "write*", "recv*", "send*", "accept*", "connect" }, "I/O" },
	{ { "*poll*", "*select*", "io_uring_enter" }, "I/O or a timeout" },
};

const char *explain_missing_waker(const struct stack *stack)
{
	if (stack->state != STATE_BLOCKED)
		return thread_state_name(stack->state);
	for (size_t i = 0; stack->syscall && i < COUNT_OF(causes); i++)
		for (const char *const *pattern = causes[i].patterns; *pattern; pattern++)
			if (fnmatch(*pattern, stack->syscall, 0) == 0)
				return causes[i].cause;
	return "not recorded, or a timeout";
}
