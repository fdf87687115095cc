#include "ptrace/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/helper.h"
#include "host/live.h"
#include "host/permissions.h"
#include "host/procfs.h"
#include "host/time_slice.h"
#include "ptrace/halts.h"

static int tracer_socket = -1;

/* Whatever is meant for the recorder must miss the tracer: kill -- -PGID, Ctrl-C, or pkill -f. */
static _Noreturn void become_tracer(int socket)
{
	SCOPED(buffer) command = { 0 };

	helper_isolate(socket);
	setsid();
	prctl(PR_SET_NAME, TRACER_NAME);
	procfs_read(live_host(), &command, "/proc/self/cmdline");
	strncpy(program_invocation_name, TRACER_NAME, command.size ? command.size - 1 : 0);
	request_short_time_slice();
	halts_serve(socket);
	_exit(0);
}

/* If `wants_child`, the tracer forks before it changes anything, and its child returns 0. */
static pid_t fork_tracer(bool wants_child)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;

	pid_t pid = fork();

	if (pid == 0 && (!wants_child || fork() != 0))
		become_tracer(ends[1]);
	close(ends[1]);
	if (pid > 0)
		tracer_socket = ends[0];
	else
		close(ends[0]);
	return pid;
}

pid_t tracer_fork(void)
{
	return fork_tracer(true);
}

struct error *tracer_init(struct tracer *tracer, struct tape *tape)
{
	bool is_live = !tape_is_playing(tape);

	if (is_live && tracer_socket < 0 && fork_tracer(false) < 0)
		return error_system(errno, "cannot start the tracer");
	*tracer = (struct tracer){ .tape = tape, .socket = is_live ? tracer_socket : -1 };
	return NULL;
}

static void ask(const struct tracer *tracer, struct halt_request request)
{
	if (tracer->socket >= 0)
		send(tracer->socket, &request, sizeof(request), MSG_NOSIGNAL);
}

void tracer_release_all(const struct tracer *tracer)
{
	ask(tracer, (struct halt_request){ .kind = HALT_RELEASE_ALL });
}

void tracer_interrupt(const struct tracer *tracer, int32_t pid, int32_t tid)
{
	ask(tracer, (struct halt_request){ .kind = HALT_BEGIN, .pid = pid, .tid = tid });
}

static void exchange_stop(struct tape *tape, struct ptrace_stop *stop)
{
	struct registers *registers = &stop->registers;
	int32_t tid = stop->tid;

	stop->is_refused = TAPED(tape, stop->is_refused, "%d refuses", tid);
	stop->is_after_syscall = TAPED(tape, stop->is_after_syscall, "%d is after a call", tid);
	stop->syscall = TAPED(tape, stop->syscall, "call of %d", tid);
	stop->has_restarted_syscall = TAPED(tape, stop->has_restarted_syscall, "%d restarts", tid);
	stop->interrupted_at = TAPED(tape, stop->interrupted_at, "%d was interrupted", tid);
	stop->deadline = TAPED(tape, stop->deadline, "%d is held until", tid);
	stop->thread_pointer = (uint64_t)TAPED(tape, stop->thread_pointer, "%d has TLS at", tid);
	registers->foreign = TAPED(tape, registers->foreign, "%d is foreign", tid);
	registers->known = (uint64_t)TAPED(tape, registers->known, "%d has registers", tid);
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		if (registers_have(registers, i))
			registers->values[i] = (uint64_t)TAPED(tape, registers->values[i],
							       "register %u of %d", i, tid);
}

bool tracer_find_stop(struct tracer *tracer, struct ptrace_stop *stop)
{
	*stop = (struct ptrace_stop){ 0 };
	if (tracer->socket >= 0 && recv(tracer->socket, stop, sizeof(*stop), MSG_DONTWAIT) == 0)
		tracer->has_died = true;
	stop->tid =
		(int32_t)TAPED(tracer->tape, stop->tid, "halt %" PRId64, tracer->stop_count + 1);
	if (stop->tid && tracer->tape)
		exchange_stop(tracer->tape, stop);
	tracer->stop_count += stop->tid != 0;
	return stop->tid;
}

void tracer_release(const struct tracer *tracer, const struct ptrace_stop *stop)
{
	ask(tracer, (struct halt_request){
			    .kind = HALT_RELEASE, .tid = stop->tid, .deadline = stop->deadline });
}
