#include "prof-record/sources/ptrace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/ptrace.h"
#include "base/clock.h"
#include "base/table.h"
#include "host/live.h"
#include "host/procfs.h"
#include "prof-record/host/signals.h"
#include "prof-record/sources/ptrace/transfer.h"

/*
 * A report is only looked at. Taking it would take the signal that goes with it, which would then
 * be lost if the recorder were killed.
 */
#define PEEK (WNOHANG | WNOWAIT | __WALL | __WNOTHREAD)

/* glibc has the field, but lacks the name that timer_create(2) gives it. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define REAPING_INTERVAL (5 * MILLISECOND)

/* Several times what the kernel takes to make a random byte. */
enum { NANOSECONDS_A_BYTE = 20, MAX_READ_SIZE = INT32_MAX };

struct tracer {
	struct table awaited;		    /* from tid to pid */
	LIST_OF(struct transfer) transfers; /* whose threads stay stopped, and awaited */
	int descriptor;			    /* an epoll of the next, and of the transfers */
	int child_signals;
	timer_t reaping_timer;
	bool has_timer;
};

static long trace(long request, int32_t tid, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, request, tid, address, data);
}

/* Whether an awaited thread has ended, or is no longer traced under this id. */
static bool is_gone(int32_t tid)
{
	siginfo_t report = { 0 };

	return waitid(P_PID, (id_t)tid, &report, WEXITED | PEEK) != 0 ||
	       (report.si_pid && report.si_code != CLD_TRAPPED);
}

static void reap(int32_t tid)
{
	waitpid(tid, NULL, WNOHANG | __WALL | __WNOTHREAD);
}

/*
 * Seizing waits for an exec in the same process to finish, and that exec waits until the tracer has
 * reaped the threads that it killed. This handler breaks the circle.
 */
static void on_reaping_timer(int number UNUSED, siginfo_t *details, void *context UNUSED)
{
	if (details->si_code != SI_TIMER)
		return;

	const struct tracer *tracer = details->si_value.sival_ptr;
	int saved = errno;
	TABLE_FOR_EACH(entry, &tracer->awaited)
		if (entry->key != entry->number && is_gone((int32_t)entry->key))
			reap((int32_t)entry->key);
	errno = saved;
}

static bool create_reaping_timer(struct tracer *tracer)
{
	struct sigaction action = { .sa_sigaction = on_reaping_timer,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGRTMIN,
				  .sigev_value.sival_ptr = tracer,
				  .sigev_notify_thread_id = (pid_t)syscall(SYS_gettid) };
	sigset_t just_that;

	sigemptyset(&just_that);
	sigaddset(&just_that, SIGRTMIN);
	sigaction(SIGRTMIN, &action, NULL);
	pthread_sigmask(SIG_UNBLOCK, &just_that, NULL);
	return timer_create(CLOCK_MONOTONIC, &event, &tracer->reaping_timer) == 0;
}

static void set_reaping_timer(const struct tracer *tracer, int64_t interval)
{
	struct itimerspec times = { .it_interval.tv_nsec = interval, .it_value.tv_nsec = interval };

	if (tracer_is_busy(tracer))
		timer_settime(tracer->reaping_timer, 0, &times, NULL);
}

struct error *tracer_create(struct tracer **result)
{
	AUTO(tracer) tracer = memory_allocate(1, sizeof(*tracer));
	sigset_t child_signal;

	/* If it came ignored, stops would go unannounced. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	tracer->descriptor = epoll_create1(EPOLL_CLOEXEC);
	tracer->child_signals = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
	tracer->has_timer = create_reaping_timer(tracer);
	if (tracer->descriptor < 0 || tracer->child_signals < 0 || !tracer->has_timer ||
	    epoll_ctl(tracer->descriptor, EPOLL_CTL_ADD, tracer->child_signals,
		      &(struct epoll_event){ .events = EPOLLIN }) != 0)
		return error_system(errno, "cannot prepare to trace");
	*result = TAKE(tracer);
	return NULL;
}

/* Each awaited thread holds a suspension of the recorder off. */
static void stop_awaiting(struct tracer *tracer, int32_t tid)
{
	if (tracer_awaits(tracer, tid))
		suspension_release();
	table_remove(&tracer->awaited, (uint32_t)tid);
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->has_timer)
		timer_delete(tracer->reaping_timer);
	for (size_t i = 0; i < tracer->transfers.count; i++)
		close(tracer->transfers.items[i].descriptor);
	for (size_t i = 0; i < tracer->awaited.count; i++)
		suspension_release();
	descriptor_close(&tracer->descriptor);
	descriptor_close(&tracer->child_signals);
	free(tracer->transfers.items);
	table_deinit(&tracer->awaited);
	free(tracer);
}

int tracer_descriptor(const struct tracer *tracer)
{
	return tracer->descriptor;
}

void tracer_reset_descriptor(struct tracer *tracer)
{
	struct signalfd_siginfo details[4];

	while (read(tracer->child_signals, details, sizeof(details)) == sizeof(details))
		continue;
}

static bool seize(struct tracer *tracer, int32_t tid, uintptr_t options)
{
	set_reaping_timer(tracer, REAPING_INTERVAL);
	bool is_seized = trace(PTRACE_SEIZE, tid, 0, options) == 0;

	set_reaping_timer(tracer, 0);
	return is_seized;
}

bool tracer_seize(struct tracer *tracer, int32_t pid, int32_t tid)
{
	if (!suspension_hold())
		return false;
	if (!seize(tracer, tid, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)) {
		suspension_release();
		return false;
	}
	table_put_number(&tracer->awaited, (uint32_t)tid, (uint32_t)pid);
	return true;
}

int32_t tracer_adopt(struct tracer *tracer, int32_t tid)
{
	int32_t pid = (int32_t)procfs_read_field(live_host(), tid, "Tgid");

	if (!tracer_awaits(tracer, tid) && suspension_hold())
		table_put_number(&tracer->awaited, (uint32_t)tid, (uint32_t)pid);
	return pid;
}

bool tracer_interrupt(struct tracer *tracer, int32_t pid, int32_t tid)
{
	if (!suspension_hold())
		return true;
	/* One that was seized during an exec may have run on, still traced, under this new id. */
	if (!seize(tracer, tid, 0) && trace(PTRACE_INTERRUPT, tid, 0, 0) != 0) {
		suspension_release();
		return false;
	}
	table_put_number(&tracer->awaited, (uint32_t)tid, (uint32_t)pid);
	/* If it has just called exec, it goes by its leader's id. */
	if (trace(PTRACE_INTERRUPT, tid, 0, 0) != 0)
		trace(PTRACE_INTERRUPT, pid, 0, 0);
	return true;
}

bool tracer_awaits(const struct tracer *tracer, int32_t tid)
{
	return table_get_number(&tracer->awaited, (uint32_t)tid);
}

bool tracer_is_busy(const struct tracer *tracer)
{
	return tracer->awaited.count;
}

/* Whether it is one like /dev/zero or /dev/urandom, of which nothing is lost by reading again. */
static bool is_endless_device(int32_t tid, int descriptor)
{
	AUTO_FREE char *link = text_format("/proc/%d/fd/%d", tid, descriptor);
	char path[sizeof("/dev/urandom") + 1] = "";

	/* stat() could wait for a file server, and that may be the thread that is stopped. */
	return readlink(link, path, sizeof(path) - 1) > 0 &&
	       (!strcmp(path, "/dev/zero") || !strcmp(path, "/dev/full") ||
		!strcmp(path, "/dev/random") || !strcmp(path, "/dev/urandom"));
}

/* Hides the stop from a call that it has broken off. */
static void mend_call(struct ptrace_stop *stop, const struct finished_syscall *call)
{
	uint64_t size = call->arguments[call->number == SYS_read ? 2 : 1];

	/*
	 * It was running when it was chosen, so a call that starts over loses next to no time.
	 * close() has done its work even when it fails.
	 */
	if (call->result == -EINTR && call->number != SYS_close)
		ptrace_restart_syscall(stop->tid, call, RESTART_UNLESS_HANDLED);
	if (call->result <= 0 || (uint64_t)call->result >= size || size > MAX_READ_SIZE)
		return;
	/* These are never short otherwise, and programs such as dd(1) count on that. */
	if (call->number == SYS_getrandom ||
	    (call->number == SYS_read && is_endless_device(stop->tid, (int)call->arguments[0]))) {
		ptrace_restart_syscall(stop->tid, call, RESTART_ALWAYS);
		stop->respite = (int64_t)size * NANOSECONDS_A_BYTE;
	}
}

/* The lines of /proc/PID/status, in their order. */
enum { SET_PENDING, SET_SHARED, SET_BLOCKED, SET_IGNORED, SET_CAUGHT, SET_COUNT };

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* SET_IGNORED gets those that are ignored by default too. */
static void read_signal_sets(int32_t tid, uint64_t sets[SET_COUNT])
{
	SCOPED(buffer) text = { 0 };

	procfs_read(live_host(), &text, "/proc/%d/status", tid);
	char *rest = strstr(buffer_text(&text), "SigPnd:");

	for (size_t i = 0; i < SET_COUNT; i++)
		sets[i] = rest && (rest = strchr(rest, ':')) ? strtoull(rest + 1, &rest, 16) : 0;
	sets[SET_IGNORED] |= (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH)) &
			     ~sets[SET_CAUGHT];
}

static bool is_ignored(int32_t tid, int number)
{
	uint64_t sets[SET_COUNT];

	read_signal_sets(tid, sets);
	return sets[SET_IGNORED] & SIGNAL_BIT(number);
}

/* The report of the stop is taken, or it would be found again and again. */
static bool begin_transfer(struct tracer *tracer, int32_t tid, const struct finished_syscall *call)
{
	struct transfer transfer;

	if (!transfer_open(&transfer, tid, call))
		return false;
	waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, WSTOPPED | (PEEK & ~WNOWAIT));
	epoll_ctl(tracer->descriptor, EPOLL_CTL_ADD, transfer.descriptor,
		  &(struct epoll_event){ .events = transfer.receives ? EPOLLIN : EPOLLOUT });
	*PUSH(&tracer->transfers) = transfer;
	return true;
}

bool tracer_find_stop(struct tracer *tracer, struct ptrace_stop *stop)
{
	struct ptrace_state state;
	siginfo_t report = { 0 };

	if (waitid(P_ALL, 0, &report, WSTOPPED | PEEK) != 0 || !report.si_pid)
		return false;

	int event = report.si_status >> 8;
	bool is_interrupt = report.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP);
	siginfo_t details = { 0 };

	*stop = (struct ptrace_stop){
		.tid = report.si_pid,
		.signal = event ? 0 : report.si_status,
		.must_detach =
			event == PTRACE_EVENT_EXEC || (event == PTRACE_EVENT_STOP && !is_interrupt),
	};
	if (stop->signal)
		trace(PTRACE_GETSIGINFO, stop->tid, 0, (uintptr_t)&details);
	stop->signal_descriptor =
		details.si_code >= POLL_IN && details.si_code <= POLL_HUP ? details.si_fd : -1;
	if (!ptrace_read_state(stop->tid, &state))
		return true;
	stop->registers = state.registers;
	stop->thread_pointer = state.thread_pointer;
	stop->is_after_syscall =
		state.syscall.number >= 0 && (!event || event == PTRACE_EVENT_STOP);
	if (stop->is_after_syscall)
		mend_call(stop, &state.syscall);
	/* A signal that would be ignored breaks a call off only because the thread is traced. */
	stop->stays = stop->is_after_syscall && state.syscall.result > 0 &&
		      (is_interrupt || (stop->signal && is_ignored(stop->tid, stop->signal))) &&
		      begin_transfer(tracer, stop->tid, &state.syscall);
	return true;
}

void tracer_release(struct tracer *tracer, const struct ptrace_stop *stop)
{
	/* This fails if the thread has been killed meanwhile. Then it is still to be reaped. */
	if (!stop->stays && trace(PTRACE_DETACH, stop->tid, 0, (uintptr_t)stop->signal) == 0)
		stop_awaiting(tracer, stop->tid);
	else if (!tracer_awaits(tracer, stop->tid) && suspension_hold())
		table_put_number(&tracer->awaited, (uint32_t)stop->tid, (uint32_t)stop->tid);
}

void tracer_resume(const struct ptrace_stop *stop)
{
	if (!stop->stays)
		trace(PTRACE_CONT, stop->tid, 0, (uintptr_t)stop->signal);
}

/* A signal of the thread's own would have cut the transfer short too. */
static bool has_pending_signal(int32_t tid)
{
	uint64_t sets[SET_COUNT];

	read_signal_sets(tid, sets);
	return (sets[SET_PENDING] | sets[SET_SHARED]) & ~sets[SET_BLOCKED] & ~sets[SET_IGNORED];
}

static void continue_transfers(struct tracer *tracer)
{
	for (size_t i = tracer->transfers.count; i--;) {
		struct transfer *transfer = &tracer->transfers.items[i];

		if (transfer_continue(transfer) && !has_pending_signal(transfer->tid) &&
		    !suspension_is_pending())
			continue;
		epoll_ctl(tracer->descriptor, EPOLL_CTL_DEL, transfer->descriptor, NULL);
		close(transfer->descriptor);
		tracer_release(tracer, &(struct ptrace_stop){ .tid = transfer->tid });
		*transfer = tracer->transfers.items[--tracer->transfers.count];
	}
}

bool tracer_has_transfers(const struct tracer *tracer)
{
	return tracer->transfers.count;
}

/* Reaping a command that the recorder launched would throw its status away. */
static bool is_own_child(int32_t pid, int32_t tid)
{
	struct task_status status;

	return pid == tid && procfs_read_status(live_host(), pid, tid, &status) &&
	       status.parent == getpid();
}

void tracer_tidy(struct tracer *tracer)
{
	SCOPED(id_list) gone = { 0 };

	continue_transfers(tracer);
	TABLE_FOR_EACH(entry, &tracer->awaited)
		if (is_gone((int32_t)entry->key))
			*PUSH(&gone) = (int32_t)entry->key;
	for (size_t i = 0; i < gone.count; i++) {
		int32_t tid = gone.items[i];

		if (!is_own_child((int32_t)table_get_number(&tracer->awaited, (uint32_t)tid), tid))
			reap(tid);
		stop_awaiting(tracer, tid);
	}
}
