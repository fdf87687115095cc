#include "prof-record/host/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALED = 128 };

struct launch {
	const char *program;
	pid_t pid;
	int descriptor;
	int gate; /* a byte goes in to release the child; errno comes out if exec fails */
	int exec_code;
	bool released;
};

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

struct error *launch_prepare(const char **command, const char *output_path, struct launch **result)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
		return error_system(errno, "cannot launch %s", command[0]);

	AUTO_CLOSE int far_end = gate[1];
	pid_t pid = fork();
	int code = errno;
	if (pid <= 0)
		close(gate[0]);
	if (pid < 0)
		return error_system(code, "cannot launch %s", command[0]);
	if (pid == 0)
		run_when_released(command, shares_standard_output(output_path), far_end);

	/* If it came ignored, the kernel would throw the command's status away. */
	signal(SIGCHLD, SIG_DFL);
	*result = memory_allocate(1, sizeof(**result));
	**result = (struct launch){
		.program = command[0],
		.pid = pid,
		.descriptor = procfs_open_process(pid),
		.gate = gate[0],
	};
	return NULL;
}

void launch_destroy(struct launch *launch)
{
	if (!launch)
		return;
	descriptor_close(&launch->descriptor);
	close(launch->gate);
	free(launch);
}

int32_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

int launch_descriptor(const struct launch *launch)
{
	return launch->descriptor;
}

struct error *launch_release(struct launch *launch)
{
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

	procfs_list_threads(live_host(), launch->pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (procfs_read_status(live_host(), launch->pid, tids.items[i], &status) &&
		    !status.is_exiting)
			return false;
	return launch_is_running(launch) &&
	       procfs_read_field(live_host(), launch->pid, "TracerPid") <= 0;
}

struct process_status launch_status(const struct launch *launch)
{
	siginfo_t change = { 0 };

	/* The stops of a traced child are reported too, asked for or not. */
	waitid(P_PID, (id_t)launch->pid, &change, WEXITED | WNOHANG | WNOWAIT);
	if (!change.si_pid || change.si_code == CLD_TRAPPED || change.si_code == CLD_STOPPED)
		return (struct process_status){ 0 };
	return (struct process_status){
		change.si_code == CLD_EXITED ? EXIT_KIND_CODE : EXIT_KIND_SIGNAL,
		(uint8_t)change.si_status,
	};
}

int launch_finish(struct launch *launch, int status)
{
	int outcome = 0;

	shutdown(launch->gate, SHUT_WR);
	while (waitpid(launch->pid, &outcome, 0) < 0 && errno == EINTR)
		continue;
	if (launch->exec_code)
		return launch->exec_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (status)
		return status;
	return WIFSIGNALED(outcome) ? EXIT_SIGNALED + WTERMSIG(outcome) : WEXITSTATUS(outcome);
}
