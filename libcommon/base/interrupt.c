#include "base/interrupt.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* timeout(1) and sudo(8) pass a signal on and send it to the group too: one press, seen twice. */
#define ECHO_WINDOW (20 * MILLISECOND)

static char draft[PATH_MAX];

void interrupt_remove_draft(void)
{
	if (draft[0])
		unlink(draft);
}

static void end_program(int number)
{
	interrupt_remove_draft();
	signal(number, SIG_DFL);
	raise(number);
}

static void end_unless_first(int number)
{
	static int64_t first_time;

	if (!first_time)
		first_time = clock_now();
	else if (clock_now() - first_time > ECHO_WINDOW)
		end_program(number);
}

void interrupt_outlast_first(void)
{
	struct sigaction action = { .sa_handler = end_unless_first, .sa_flags = SA_RESTART };

	if (signal(SIGINT, SIG_IGN) != SIG_IGN)
		sigaction(SIGINT, &action, NULL);
}

void interrupt_set_draft(const char *path)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	const struct sigaction action = { .sa_handler = end_program };

	snprintf(draft, sizeof(draft), "%s", path ? path : "");
	for (size_t i = 0; path && i < COUNT_OF(fatal); i++) {
		struct sigaction current;

		if (sigaction(fatal[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}
