#include "ptrace/halts.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"
#include "host/live.h"
#include "host/procfs.h"
#include "ptrace/remainder.h"

/* A thread is held for at least this long if the recorder does not answer, and at most twice. */
#define HOLD_TIME (50 * MILLISECOND)

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

enum {
	SEIZE_MICROSECONDS = 5000,
	INTERRUPT_STOP = PTRACE_EVENT_STOP << 8 | SIGTRAP,
	SYSCALL_STOP = 0x80 | SIGTRAP,
	/* __WCLONE leaves out children of our own. Those that are traced are always reported. */
	WAIT_OPTIONS = WEXITED | WNOHANG | (int)__WCLONE,
};

/* A thread that is traced. */
struct halt {
	int32_t pid;
	int32_t tid;
	enum { HALT_INTERRUPTED, HALT_BEFORE_REMAINDER, HALT_IN_REMAINDER } phase;
	int64_t interrupted_at; /* or 0, once the recorder has had the stop or wants it no more */
	int64_t deadline;	/* until which its stack must stay as it is, or 0 */
	bool awaits_release;	/* to be detached */
	int signal;		/* that it is about to get, or 0 */
	struct ptrace_state state; /* as the program is to find it, with the bytes moved so far */
	struct remainder remainder;
};

struct halts {
	int socket; /* -1 once the recorder has gone */
	struct table by_tid;
};

static sigjmp_buf seize_timeout;

static bool trace(long request, int32_t tid, uintptr_t data)
{
	return syscall(SYS_ptrace, request, tid, 0, data) == 0;
}

static void forget(struct halts *halts, int32_t tid)
{
	free(table_get(&halts->by_tid, (uint32_t)tid));
	table_remove(&halts->by_tid, (uint32_t)tid);
}

static struct halt *find_or_add(struct halts *halts, int32_t pid, int32_t tid)
{
	struct halt *halt = table_get(&halts->by_tid, (uint32_t)tid);

	if (!halt) {
		halt = memory_allocate(1, sizeof(*halt));
		*halt = (struct halt){ .pid = pid, .tid = tid };
		table_put(&halts->by_tid, (uint32_t)tid, halt);
	}
	return halt;
}

/* An exec by a second thread ends the leader and takes its id, and neither change is reported. */
static bool is_traced(int32_t tid)
{
	return waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, WAIT_OPTIONS | WNOWAIT) == 0;
}

static bool tell(const struct halts *halts, const struct ptrace_stop *stop)
{
	return send(halts->socket, stop, sizeof(*stop), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static int64_t continued_syscall(const struct finished_syscall *call)
{
	return call->result == -ERESTART_RESTARTBLOCK ? call->number : -1;
}

/*
 * A ptrace stop makes epoll_wait() and similar calls fail with EINTR. close() is never restarted,
 * because it has closed its descriptor even then.
 */
static bool needs_restart(const struct finished_syscall *call)
{
	return call->number >= 0 && call->number != SYS_close && call->result == -EINTR;
}

static void offer(const struct halts *halts, struct halt *halt)
{
	struct ptrace_stop stop = { .tid = halt->tid,
				    .registers = halt->state.registers,
				    .thread_pointer = halt->state.thread_pointer,
				    .is_after_syscall = halt->state.syscall.number >= 0,
				    .has_restarted_syscall = needs_restart(&halt->state.syscall),
				    .syscall = continued_syscall(&halt->state.syscall),
				    .interrupted_at = halt->interrupted_at,
				    .deadline = clock_now() + HOLD_TIME };

	if (tell(halts, &stop))
		halt->deadline = stop.deadline;
	halt->interrupted_at = 0;
}

static void detach(struct halts *halts, struct halt *halt)
{
	halt->awaits_release = halt->deadline;
	/* If this fails the thread has been killed, and is forgotten when it is reaped. */
	if (!halt->awaits_release && trace(PTRACE_DETACH, halt->tid, (uintptr_t)halt->signal))
		forget(halts, halt->tid);
}

static void release(struct halts *halts, struct halt *halt)
{
	halt->deadline = 0;
	if (halt->awaits_release)
		detach(halts, halt);
}

static void on_seize_timeout(int number UNUSED)
{
	siglongjmp(seize_timeout, 1);
}

/*
 * PTRACE_SEIZE waits for an exec in the same process, and that may be waiting for us: to reap a
 * thread, or to release a file server. So it is given up after a while. Returns an errno, or 0.
 */
static int seize_and_interrupt(int32_t pid, int32_t tid)
{
	volatile int code = 0;

	if (!sigsetjmp(seize_timeout, 0)) {
		ualarm(SEIZE_MICROSECONDS, 0);
		if (!trace(PTRACE_SEIZE, tid, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC))
			code = errno;
	}
	bool is_interrupted = !code && trace(PTRACE_INTERRUPT, tid, 0);

	ualarm(0, 0);
	/* If it has just called exec, it goes by its leader's id. */
	if (!code && !is_interrupted && !live_host()->thread_exists(live_host(), tid))
		trace(PTRACE_INTERRUPT, pid, 0);
	return code;
}

/* Whether the program is of 32 bits, so that the first 64 of its auxv hold a type and a value. */
static bool is_foreign(int32_t tid)
{
	SCOPED(buffer) auxv = { 0 };

	return procfs_read(live_host(), &auxv, "/proc/%d/auxv", tid) &&
	       auxv.size >= sizeof(uint64_t) &&
	       memcmp(auxv.bytes + sizeof(uint32_t), &(uint32_t){ 0 }, sizeof(uint32_t)) != 0;
}

static void begin(struct halts *halts, int32_t pid, int32_t tid)
{
	struct halt *halt = table_get(&halts->by_tid, (uint32_t)tid);
	struct task_status status;

	if (halt && is_traced(tid)) {
		/* While it finishes a transfer its stack cannot change, so it needs no new stop. */
		if (halt->phase != HALT_INTERRUPTED && !halt->deadline)
			offer(halts, halt);
		return;
	}
	forget(halts, tid);

	/* A halt could not be hidden from such a program, and would show nothing of its stack. */
	if (is_foreign(tid)) {
		tell(halts, &(struct ptrace_stop){
				    .tid = tid, .registers.foreign = true, .deadline = INT64_MAX });
		return;
	}
	/* The request may be old, and a thread that has gone to sleep must not lose its timeout. */
	if (!procfs_read_status(live_host(), pid, tid, &status) || status.state != 'R')
		return;
	int64_t now = clock_now();

	if (seize_and_interrupt(pid, tid) == EPERM)
		tell(halts, &(struct ptrace_stop){ .tid = tid, .is_refused = true });
	else if (is_traced(tid))
		find_or_add(halts, pid, tid)->interrupted_at = now;
	else if (is_traced(pid))
		find_or_add(halts, pid, pid);
}

struct signal_sets {
	uint64_t pending; /* and not blocked */
	uint64_t ignored; /* by choice or by default */
};

static struct signal_sets read_signal_sets(int32_t tid)
{
	enum { OWN, SHARED, BLOCKED, IGNORED, CAUGHT, COUNT }; /* the order of the file's lines */
	const uint64_t ignored_by_default = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) |
					    SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
	SCOPED(buffer) text = { 0 };
	uint64_t sets[COUNT];

	procfs_read(live_host(), &text, "/proc/%d/status", tid);
	char *rest = strstr(buffer_text(&text), "SigPnd:");

	for (size_t i = 0; i < COUNT; i++)
		sets[i] = rest && (rest = strchr(rest, ':')) ? strtoull(rest + 1, &rest, 16) : 0;
	return (struct signal_sets){ (sets[OWN] | sets[SHARED]) & ~sets[BLOCKED],
				     sets[IGNORED] | (ignored_by_default & ~sets[CAUGHT]) };
}

/* Adds what a remainder has moved to the program's own call. Returns whether to go on. */
static bool finish_remainder(struct halt *halt, int64_t result)
{
	/* A socket tells of this once. If it were withheld, the next write would raise SIGPIPE. */
	if ((result == -ECONNRESET || result == -ETIMEDOUT) &&
	    halt->remainder.call.number != SYS_recvfrom)
		halt->state.syscall.result = result;
	/*
	 * A signal gives ERESTARTSYS, or EINTR if the socket has a timeout. Another remainder would
	 * begin that timeout afresh, as it would after a short count that no signal explains.
	 */
	if (result <= 0)
		return result == -ERESTARTSYS;
	halt->state.syscall.result += result;
	return (uint64_t)result == halt->remainder.size || !halt->remainder.is_on_socket ||
	       read_signal_sets(halt->tid).pending;
}

/*
 * Returns whether the stop has happened only because the thread is traced, and so must be hidden.
 * The kernel discards an ignored signal at once, unless it is for a thread that is traced.
 */
static bool is_artificial(int32_t tid, int status)
{
	return status == INTERRUPT_STOP || status == SYSCALL_STOP ||
	       (status < NSIG && read_signal_sets(tid).ignored & SIGNAL_BIT(status));
}

static void on_stop(struct halts *halts, struct halt *halt, int status)
{
	struct finished_syscall *call = &halt->state.syscall;
	struct ptrace_state state;

	halt->signal = status < NSIG ? status : 0;
	if (status == SYSCALL_STOP && halt->phase == HALT_BEFORE_REMAINDER) {
		halt->phase = HALT_IN_REMAINDER;
		trace(PTRACE_SYSCALL, halt->tid, 0);
		return;
	}
	bool must_hide = ptrace_read_state(halt->tid, &state) && is_artificial(halt->tid, status);

	/* With another stack it is another thread, which has come by this id through an exec. */
	if (halt->phase != HALT_INTERRUPTED &&
	    registers_sp(&state.registers) == registers_sp(&halt->state.registers)) {
		if (status == SYSCALL_STOP)
			must_hide &= finish_remainder(halt, state.syscall.result);
		ptrace_end_syscall(halt->tid, call);
	} else {
		halt->state = state;
		if (must_hide && needs_restart(call))
			ptrace_restart_syscall(halt->tid, call);
		if (must_hide && !halt->signal && halt->interrupted_at)
			offer(halts, halt);
	}
	halt->phase = HALT_INTERRUPTED;
	if (must_hide && remainder_find(halt->tid, call, &halt->remainder) &&
	    ptrace_begin_syscall(halt->tid, &halt->remainder.call)) {
		halt->phase = HALT_BEFORE_REMAINDER;
		trace(PTRACE_SYSCALL, halt->tid, (uintptr_t)halt->signal);
	} else {
		detach(halts, halt);
	}
}

static void serve_stops(struct halts *halts)
{
	for (siginfo_t report; waitid(P_ALL, 0, &report, WAIT_OPTIONS) == 0 && report.si_pid;) {
		int32_t tid = report.si_pid;

		/* The parent of a thread that has ended hears of that now that it is reaped. */
		if (report.si_code == CLD_TRAPPED)
			on_stop(halts, find_or_add(halts, tid, tid), report.si_status);
		else
			forget(halts, tid);
	}
}

/*
 * Releases the threads whose deadline is before `time`. Forgets those that will never stop: a
 * leader that has ended cannot be detached, and is not reported until its process ends.
 */
static void sweep(struct halts *halts, int64_t time)
{
	SCOPED(id_list) tids = { 0 };
	struct task_status status;

	TABLE_FOR_EACH(entry, &halts->by_tid)
		*PUSH(&tids) = (int32_t)entry->key;
	for (size_t i = 0; i < tids.count; i++) {
		struct halt *halt = table_get(&halts->by_tid, (uint32_t)tids.items[i]);

		if (time == INT64_MAX)
			halt->interrupted_at = 0;
		if (!is_traced(halt->tid) ||
		    (halt->tid == halt->pid &&
		     procfs_read_status(live_host(), halt->pid, halt->tid, &status) &&
		     status.state == 'Z'))
			forget(halts, halt->tid);
		else if (halt->deadline < time)
			release(halts, halt);
	}
}

static void serve_request(struct halts *halts)
{
	struct halt_request request = { .kind = HALT_RELEASE_ALL };

	if (recv(halts->socket, &request, sizeof(request), 0) <= 0)
		halts->socket = -1;

	struct halt *halt = table_get(&halts->by_tid, (uint32_t)request.tid);

	if (request.kind == HALT_BEGIN)
		begin(halts, request.pid, request.tid);
	else if (request.kind == HALT_RELEASE_ALL)
		sweep(halts, INT64_MAX);
	else if (halt && halt->deadline == request.deadline)
		release(halts, halt);
}

static int prepare_signals(void)
{
	struct sigaction timeout = { .sa_handler = on_seize_timeout, .sa_flags = SA_NODEFER };
	sigset_t set;

	sigaction(SIGALRM, &timeout, NULL);
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &set, NULL);

	/* If it came ignored, stops would go unannounced. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return signalfd(-1, &set, SFD_NONBLOCK);
}

void halts_serve(int socket)
{
	struct halts halts = { .socket = socket };
	int child_signals = prepare_signals();
	int64_t next_sweep = 0;

	while (child_signals >= 0 && (halts.socket >= 0 || halts.by_tid.count)) {
		struct pollfd awaited[] = { { child_signals, POLLIN, 0 },
					    { halts.socket, POLLIN, 0 } };
		int64_t wait = MAX(next_sweep - clock_now(), 0) / MILLISECOND + 1;

		poll(awaited, COUNT_OF(awaited), halts.by_tid.count ? (int)wait : -1);
		if (read(child_signals, &(struct signalfd_siginfo){ 0 },
			 sizeof(struct signalfd_siginfo)) > 0)
			serve_stops(&halts);
		if (awaited[1].revents)
			serve_request(&halts);
		if (clock_now() >= next_sweep) {
			sweep(&halts, clock_now());
			next_sweep = clock_now() + HOLD_TIME;
		}
	}
}
