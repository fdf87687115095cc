#include "prof-record/target/sampler/scope.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "prof-record/target/sampler/sampler.h"

#define SAMPLER_FOLDER "/lib/profpipe/"

/* The shell leaves at once, so that a program that waits for all its children finds none of ours.
 */
#define DETACH "\"$@\" </dev/null & echo $!"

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

/* Runs the shell to its end, out of reach of the terminal's signals. Returns an error number. */
static int run_shell(const char *const *arguments, int output)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t shell = 0;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	int code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!code)
		code = posix_spawn(&shell, arguments[0], &actions, &attributes,
				   (char *const *)arguments, environ);
	while (!code && waitpid(shell, NULL, 0) < 0 && errno == EINTR)
		continue;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

/* Returns an error number. */
static int start_reporter(const struct scope_request *request)
{
	char pid[16];
	char answer[16] = { 0 };
	int ends[2];
	const char *const arguments[] = {
		"/bin/sh", "-c",	  DETACH,   "profpipe",	       program,	   "--quiet",
		"--pid",   pid,		  "--lang", request->language, "--output", request->folder,
		"--rate",  request->rate, "--mode", request->mode,     NULL
	};

	snprintf(pid, sizeof(pid), "%d", getpid());
	if (pipe2(ends, O_CLOEXEC))
		return errno;

	int code = run_shell(arguments, ends[1]);
	close(ends[1]);
	scope.output = ends[0];
	scope.reporter = read(scope.output, answer, sizeof(answer) - 1) > 0 ?
				 (pid_t)strtol(answer, NULL, 10) :
				 0;
	if (scope.reporter > 0)
		return 0;
	close(scope.output);
	return code ? code : ECHILD;
}

static bool has_reporter_ended(int milliseconds)
{
	return poll(&(struct pollfd){ scope.output, 0, 0 }, 1, milliseconds) > 0;
}

bool scope_begin(const struct scope_request *request)
{
	enum { PATIENCE_MILLISECONDS = 30000 };

	if (sampler_is_recording() || atomic_exchange(&scope.owner, getpid()) == getpid())
		return false;

	int code = start_reporter(request);
	if (code) {
		dprintf(STDERR_FILENO, "profpipe: cannot run %s: %s\n", program, strerror(code));
		scope.owner = 0;
		return false;
	}
	for (int waited = 0; waited < PATIENCE_MILLISECONDS && !has_reporter_ended(1); waited++)
		if (sampler_is_recording())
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
