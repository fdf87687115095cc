#include "prof-record/host/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/helper.h"
#include "host/live.h"
#include "host/procfs.h"
#include "ptrace/tracer.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALED = 128 };

void prepend_to_variable(const char *name, const char *text, const char *separator)
{
	const char *old = getenv(name);
	AUTO_FREE char *value =
		old && *old ? text_format("%s%s%s", text, separator, old) : text_copy(text);

	setenv(name, value, true);
}

char *launch_find_program(const char *name)
{
	AUTO_FREE char *folders = text_copy(getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(name, '/'))
		return realpath(name, NULL);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = text_format("%s/%s", *folder ? folder : ".", name);

		if (access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}

static bool shares_standard_output(const char *path)
{
	struct stat named;
	struct stat standard;

	if (!path || !strcmp(path, "-"))
		return true;
	return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       named.st_dev == standard.st_dev && named.st_ino == standard.st_ino &&
	       !S_ISCHR(named.st_mode);
}

static _Noreturn void run_when_released(const char **command, bool redirects, int gate)
{
	char release;

	if (redirects && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	if (recv(gate, &release, 1, 0) == 1) {
		execvp(command[0], (char *const *)command);
		int code = errno;
		send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_FOUND);
}

/* Only a parent can learn how a process has ended. This one tells the recorder, and reaps late. */
static _Noreturn void act_as_proxy(pid_t pid, int link)
{
	siginfo_t end = { 0 };

	helper_isolate(link);
	signal(SIGCHLD, SIG_DFL);
	send(link, &pid, sizeof(pid), 0);
	waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT);
	send(link, &end, sizeof(end), 0);
	recv(link, &pid, sizeof(pid), 0);
	wait(NULL);
	_exit(0);
}

/* As fork(2), but the new process descends from the tracer. `link` leads to its parent. */
static pid_t fork_by_proxy(int *link)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;

	pid_t pid = tracer_fork();

	if (pid == 0 && (pid = fork()) != 0)
		act_as_proxy(pid, ends[1]);
	close(ends[1]);
	*link = ends[0];
	errno = EAGAIN;
	return pid > 0 && recv(*link, &pid, sizeof(pid), 0) <= 0 ? -1 : pid;
}

struct error *launch_prepare(struct launch *launch, const char **command, const char *output_path,
			     bool is_below_tracer)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
		return error_system(errno, "cannot launch %s", command[0]);

	AUTO_CLOSE int far_end = gate[1];
	int link = -1;
	pid_t pid = is_below_tracer ? fork_by_proxy(&link) : fork();
	int code = errno;
	if (pid <= 0)
		close(gate[0]);
	if (pid < 0)
		return error_system(code, "cannot launch %s", command[0]);
	if (pid == 0)
		run_when_released(command, shares_standard_output(output_path), far_end);

	/* If it came ignored, the kernel would throw the command's status away. */
	signal(SIGCHLD, SIG_DFL);
	*launch = (struct launch){
		.program = command[0],
		.pid = pid,
		.descriptor = is_below_tracer ? link : procfs_open_process(pid),
		.has_proxy = is_below_tracer,
		.gate = gate[0],
	};
	return NULL;
}

struct error *launch_release(struct launch *launch)
{
	if (!launch->pid)
		return NULL;
	launch->released = true;
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	if (recv(launch->gate, &launch->exec_code, sizeof(launch->exec_code), MSG_WAITALL) <= 0)
		return NULL;
	return error_advise(error_system(launch->exec_code, "cannot run %s", launch->program),
			    launch->exec_code == ENOENT ? "Check the command's name, and PATH." :
							  "Check that it is an executable file.");
}

bool launch_is_running(const struct launch *launch)
{
	return launch->released && !launch->exec_code && !launch_status(launch).kind;
}

bool launch_is_exiting(const struct launch *launch)
{
	SCOPED(id_list) tids = { 0 };
	struct task_status status;

	if (!launch_is_running(launch))
		return false;
	procfs_list_threads(live_host(), launch->pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (procfs_read_status(live_host(), launch->pid, tids.items[i], &status) &&
		    !status.is_exiting)
			return false;
	return procfs_read_field(live_host(), launch->pid, "TracerPid") <= 0;
}

static struct process_status await_end(const struct launch *launch, int options)
{
	siginfo_t end = { 0 };
	int flags = MSG_PEEK | (options & WNOHANG ? MSG_DONTWAIT : 0);

	if (!launch->has_proxy)
		waitid(P_PID, (id_t)launch->pid, &end, WEXITED | options);
	else if (recv(launch->descriptor, &end, sizeof(end), flags) == 0)
		return (struct process_status){ EXIT_KIND_SIGNAL, SIGKILL }; /* as the proxy was */
	if (!end.si_pid)
		return (struct process_status){ 0 };
	return (struct process_status){
		end.si_code == CLD_EXITED ? EXIT_KIND_CODE : EXIT_KIND_SIGNAL,
		(uint8_t)end.si_status,
	};
}

struct process_status launch_status(const struct launch *launch)
{
	return launch->pid ? await_end(launch, WNOHANG | WNOWAIT) : (struct process_status){ 0 };
}

int launch_finish(struct launch *launch, int status)
{
	if (!launch->pid)
		return status;
	shutdown(launch->gate, SHUT_WR);

	struct process_status end = await_end(launch, 0);

	descriptor_close(&launch->gate);
	descriptor_close(&launch->descriptor);
	if (launch->exec_code)
		return launch->exec_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (status)
		return status;
	return end.kind == EXIT_KIND_SIGNAL ? EXIT_SIGNALED + end.number : end.number;
}
