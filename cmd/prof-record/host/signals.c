#include "prof-record/host/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/host/thread.h"

/* timeout(1) and sudo(8) deliver one request twice, to the process and to its group. */
#define ECHO_TIME (100 * MILLISECOND)

struct signal_watch {
	pthread_t thread;
	sigset_t signals;
	int descriptor;
	atomic_bool closing;
};

static void take_default_action(int number)
{
	sigset_t just_that;

	sigemptyset(&just_that);
	sigaddset(&just_that, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &just_that, NULL);
	raise(number);
}

static void *await_signals(void *argument)
{
	struct signal_watch *watch = argument;
	int64_t first_time = 0;
	int number = 0;

	while (sigwait(&watch->signals, &number) == 0 && !watch->closing) {
		if (!first_time) {
			first_time = clock_now();
			eventfd_write(watch->descriptor, 1);
		} else if (number != SIGHUP && clock_now() - first_time > ECHO_TIME) {
			take_default_action(number);
		}
	}
	return NULL;
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void block_signals(sigset_t *awaited)
{
	sigemptyset(awaited);
	sigaddset(awaited, SIGINT);
	sigaddset(awaited, SIGTERM);
	if (!is_ignored(SIGHUP)) /* as under nohup(1) */
		sigaddset(awaited, SIGHUP);

	sigset_t blocked = *awaited;
	sigaddset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

struct error *signal_watch_create(struct signal_watch **result)
{
	AUTO_FREE struct signal_watch *watch = memory_allocate(1, sizeof(*watch));

	watch->descriptor = eventfd(0, EFD_CLOEXEC);
	if (watch->descriptor < 0)
		return error_system(errno, "cannot make an event descriptor");
	block_signals(&watch->signals);

	struct error *error = thread_start("signals", await_signals, watch, &watch->thread);
	if (error)
		close(watch->descriptor);
	else
		*result = TAKE(watch);
	return error;
}

void signal_watch_destroy(struct signal_watch *watch)
{
	if (!watch)
		return;
	watch->closing = true;
	pthread_kill(watch->thread, SIGINT);
	pthread_join(watch->thread, NULL);
	close(watch->descriptor);
	free(watch);
}

int signal_watch_descriptor(const struct signal_watch *watch)
{
	return watch->descriptor;
}
