#include "elf/cpu_limit.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static __thread sigjmp_buf *volatile jump_target;
static __thread timer_t timer;
static __thread bool has_timer;

static void jump(UNUSED int number)
{
	if (jump_target)
		siglongjmp(*jump_target, 1); /* NOLINT(bugprone-signal-handler): no lock is held */
}

/* With SA_NODEFER the jump need not restore the mask of signals. */
static void prepare_thread(void)
{
	static __thread bool is_prepared;
	const struct sigaction action = { .sa_handler = jump, .sa_flags = SA_NODEFER };
	sigset_t alarm;

	if (is_prepared)
		return;
	is_prepared = true;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	sigaction(SIGVTALRM, &action, NULL);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
}

void cpu_limit_begin(sigjmp_buf *target, int64_t nanoseconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	const struct itimerspec limit = { .it_value = { nanoseconds / SECOND,
							nanoseconds % SECOND } };

	prepare_thread();
	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	jump_target = target;
	has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0;
	if (has_timer)
		timer_settime(timer, 0, &limit, NULL);
}

void cpu_limit_end(void)
{
	jump_target = NULL;
	if (has_timer)
		timer_delete(timer);
	has_timer = false;
}
