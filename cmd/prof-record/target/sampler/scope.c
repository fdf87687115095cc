#include "prof-record/target/sampler/scope.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "prof-record/target/sampler/sampler.h"

#define SAMPLER_FOLDER "/lib/profpipe/"

static char program[PATH_MAX] = "prof-report";

static struct {
	_Atomic pid_t owner; /* the process that is inside a scope */
	pid_t reporter;
	int output; /* the reporter's, which ends when it does */
} scope;

/* On loading, since the path may be relative to a working directory that will change. */
__attribute__((constructor)) static void find_program(void)
{
	char path[PATH_MAX];
	Dl_info library;

	if (!dladdr(program, &library) || !realpath(library.dli_fname, path))
		return;
	for (const char *next = path; (next = strstr(next, SAMPLER_FOLDER)); next++)
		snprintf(program, sizeof(program), "%.*s/bin/prof-report", (int)(next - path),
			 path);
}

struct launch {
	const char *const *arguments;
	int output;
	int code; /* an error number */
};

/* Starts the reporter out of reach of the terminal's signals. Runs in the intermediate process. */
static int spawn_reporter(void *argument)
{
	struct launch *launch = argument;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawn_file_actions_adddup2(&actions, launch->output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	launch->code = posix_spawnp(&scope.reporter, program, &actions, &attributes,
				    (char *const *)launch->arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return 0;
}

/*
 * The program must get no SIGCHLD, and find no child of ours when it waits. So the reporter's
 * parent is an intermediate process, which has no exit signal and ends at once.
 */
static void spawn_detached(struct launch *launch)
{
	static _Alignas(16) char stack[64 << 10];
	sigset_t all;
	sigset_t original;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);

	pid_t intermediate =
		clone(spawn_reporter, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, launch);
	if (intermediate < 0)
		launch->code = errno;
	else
		waitpid(intermediate, NULL, __WALL);
	pthread_sigmask(SIG_SETMASK, &original, NULL);
}

/* Returns an error number. */
static int start_reporter(const struct scope_request *request)
{
	char pid[16];
	int ends[2];
	const char *const arguments[] = { program,  "--quiet",	       "--pid",	   pid,
					  "--lang", request->language, "--output", request->folder,
					  "--rate", request->rate,     "--mode",   request->mode,
					  NULL };

	snprintf(pid, sizeof(pid), "%d", getpid());
	if (pipe2(ends, O_CLOEXEC))
		return errno;

	struct launch launch = { arguments, ends[1], ECHILD };
	spawn_detached(&launch);
	close(ends[1]);
	scope.output = ends[0];
	if (launch.code)
		close(scope.output);
	return launch.code;
}

static bool has_reporter_ended(int milliseconds)
{
	return poll(&(struct pollfd){ scope.output, 0, 0 }, 1, milliseconds) > 0;
}

bool scope_begin(const struct scope_request *request)
{
	enum { TIMEOUT_MILLISECONDS = 30000 };

	if (sampler_is_stopped()) {
		dprintf(STDERR_FILENO,
			"profpipe: no report is made: the sampler has switched itself off\n");
		return false;
	}
	if (sampler_is_leased() || atomic_exchange(&scope.owner, getpid()) == getpid())
		return false;

	int code = start_reporter(request);
	if (code) {
		dprintf(STDERR_FILENO, "profpipe: cannot run %s: %s\n", program, strerror(code));
		scope.owner = 0;
		return false;
	}
	for (int waited = 0; waited < TIMEOUT_MILLISECONDS && !has_reporter_ended(1); waited++)
		if (sampler_is_recording() || sampler_is_stopped())
			return true;
	scope_end();
	return false;
}

void scope_end(void)
{
	if (scope.owner != getpid())
		return;
	if (!has_reporter_ended(0))
		kill(scope.reporter, SIGTERM);
	while (!has_reporter_ended(-1))
		continue;
	close(scope.output);
	scope.owner = 0;
}
