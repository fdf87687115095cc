/* The functions with which a program ends, ends another, or limits its own system calls. */
#include <alloca.h>
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "prof-record/target/heap/hooks.h"
#include "prof-record/target/heap/kernel.h"
#include "prof-record/target/heap/link.h"
#include "prof-record/target/heap/report.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

static struct {
	__typeof__(syscall) *syscall;
	__typeof__(prctl) *prctl;
	__typeof__(_exit) *_exit;
	__typeof__(kill) *kill;
	__typeof__(execve) *execve;
	__typeof__(execvpe) *execvpe;
} next;

void process_hooks_start(void)
{
	FIND_NEXT(syscall);
	FIND_NEXT(prctl);
	FIND_NEXT(_exit);
	FIND_NEXT(kill);
	FIND_NEXT(execve);
	FIND_NEXT(execvpe);
}

/* AddressSanitizer would refuse to start behind this library if a wrapper has set ASAN_OPTIONS. */
EXPORT const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */

EXPORT const char *__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return HEAP_ASAN_OPTIONS;
}

EXPORT void _exit(int status)
{
	hooks_start();
	report_ending();
	next._exit(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

EXPORT int kill(pid_t pid, int signal)
{
	hooks_start();
	if (signal == SIGKILL || signal == SIGTERM)
		report_kill();
	return next.kill(pid, signal);
}

static bool preloads(char *const *environment)
{
	for (; environment && *environment; environment++)
		if (text_has_prefix(*environment, "LD_PRELOAD=") &&
		    strstr(*environment, HEAP_LIBRARY))
			return true;
	return false;
}

/* The next program may be unable to report, and may end before the recorder has noticed it. */
static int execute(__typeof__(execve) *function, const char *path, char *const *arguments,
		   char *const *environment)
{
	if (!preloads(environment))
		link_tell_unseen(HEAP_NOT_PRELOADED, basename(path));
	else if (report_is_requested() &&
		 (!kernel_may_be_called() || kernel_filter_count > heap_request.safe_filters))
		link_tell_unseen(HEAP_FILTERED, basename(path));
	report_ending();
	report_exec(true);
	function(path, arguments, environment);
	report_exec(false);
	return -1;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	hooks_start();
	return execute(next.execve, path, arguments, environment);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	hooks_start();
	return execute(next.execvpe, file, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
	return execvpe(file, arguments, environ);
}

static int execute_list(__typeof__(execve) *function, const char *path, const char *first,
			va_list rest, bool has_environment)
{
	size_t count = 1;
	va_list copy;

	va_copy(copy, rest);
	for (const char *each = first; each; each = va_arg(copy, char *))
		count++;
	va_end(copy);

	char **arguments = alloca(count * sizeof(*arguments));

	for (size_t i = 0; i < count; i++)
		arguments[i] = i ? va_arg(rest, char *) : (char *)first;
	return function(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXECL(name, function, has_environment) \
	EXPORT int name(const char *path, const char *first, ...) \
	{ \
		va_list rest; \
\
		va_start(rest, first); \
		execute_list(function, path, first, rest, has_environment); \
		va_end(rest); \
		return -1; \
	}

DEFINE_EXECL(execl, execve, false)
DEFINE_EXECL(execle, execve, true)
DEFINE_EXECL(execlp, execvpe, false)

/* Whether a seccomp filter can answer a system call with worse than an error. */
static bool can_kill(const struct sock_fprog *filter)
{
	for (size_t i = 0; filter->filter && i < filter->len; i++) {
		struct sock_filter step = filter->filter[i];
		uint32_t action = step.k & SECCOMP_RET_ACTION_FULL;

		if (BPF_CLASS(step.code) == BPF_RET &&
		    (BPF_RVAL(step.code) != BPF_K ||
		     (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
		      action != SECCOMP_RET_ERRNO)))
			return true;
	}
	return false;
}

/* libseccomp probes the kernel with flags for the strict mode, and with no filter for the other. */
static void watch_for_filter(long number, const long arguments[static 3])
{
	bool by_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;

	if (!by_prctl && number != SYS_seccomp)
		return;

	int first = (int)arguments[0], second = (int)arguments[1];
	bool is_strict = by_prctl ? second == SECCOMP_MODE_STRICT :
				    first == SECCOMP_SET_MODE_STRICT && !second;
	bool is_filter =
		by_prctl ? second == SECCOMP_MODE_FILTER : first == SECCOMP_SET_MODE_FILTER;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct sock_fprog *filter = is_filter ? (const void *)arguments[2] : NULL;

	if (is_strict || (filter && can_kill(filter)))
		report_filter();
	else if (filter && kernel_filter_count < HEAP_ANY_FILTERS)
		kernel_filter_count++;
}

/* Like the C library's, these two take as many arguments as any call can have. */

EXPORT int prctl(int option, ...)
{
	long arguments[5] = { option };
	va_list rest;

	va_start(rest, option);
	for (size_t i = 1; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	hooks_start();
	watch_for_filter(SYS_prctl, arguments);
	return next.prctl(option, arguments[1], arguments[2], arguments[3], arguments[4]);
}

EXPORT long syscall(long number, ...)
{
	long arguments[6];
	va_list rest;

	va_start(rest, number);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	hooks_start();
	watch_for_filter(number, arguments);
	return next.syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
			    arguments[4], arguments[5]);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
