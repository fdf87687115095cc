#include "prof-record/host/signals.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "prof-record/host/thread.h"

/* timeout(1) and sudo(8) deliver one request twice, to the process and to its group. */
#define ECHO_TIME (100 * MILLISECOND)

static sigset_t awaited;
static int interrupted; /* an eventfd */
static sem_t has_started;

static void take_default_action(int number)
{
	sigset_t just_that;

	sigemptyset(&just_that);
	sigaddset(&just_that, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &just_that, NULL);
	raise(number);
}

static void *await_signals(void *argument UNUSED)
{
	int64_t first_time = 0;
	int number = 0;

	sem_post(&has_started);
	while (sigwait(&awaited, &number) == 0) {
		if (!first_time) {
			first_time = clock_now();
			eventfd_write(interrupted, 1);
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

struct error *signals_watch(int *descriptor)
{
	pthread_t thread;

	*descriptor = interrupted = eventfd(0, EFD_CLOEXEC);
	if (interrupted < 0)
		return error_system(errno, "cannot make an event descriptor");
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	if (!is_ignored(SIGHUP)) /* as under nohup(1) */
		sigaddset(&awaited, SIGHUP);

	sigset_t blocked = awaited;

	sigaddset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	sem_init(&has_started, 0, 0);
	TRY(thread_start("signals", await_signals, NULL, &thread));
	pthread_detach(thread);
	/* While it starts it may hold the allocator's lock, which a fork would leave locked. */
	while (sem_wait(&has_started) != 0)
		;
	return NULL;
}
