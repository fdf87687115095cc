#include "runner.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/clock.h"

/*
 * timeout(1) and sudo(8) send one signal twice, to the process and to its group, and on a busy
 * machine the two can be far apart. So a second within this time is ignored, unless it is Ctrl-C.
 */
#define DUPLICATE_WINDOW (2 * SECOND)

enum { MAX_MESSAGE_SIZE = 1024 };

struct child {
	char **argv;
	int output;
	int messages;
	bool hears_signals; /* otherwise it has them blocked, as the runner does */
	bool is_detached;   /* it outlives this program, and reads from `output` too */
	pid_t pid;
};

void runner_init(struct runner *runner)
{
	struct sigaction hangup;

	*runner = (struct runner){ 0 };
	sigemptyset(&runner->awaited);
	sigaddset(&runner->awaited, SIGINT);
	sigaddset(&runner->awaited, SIGTERM);
	sigaddset(&runner->awaited, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&runner->awaited, SIGHUP);
	signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child would have a status */
	sigprocmask(SIG_BLOCK, &runner->awaited, &runner->original_mask);
}

void runner_finish(const struct runner *runner)
{
	sigset_t fatal;

	if (!runner->fatal_signal)
		return;
	sigemptyset(&fatal);
	sigaddset(&fatal, runner->fatal_signal);
	signal(runner->fatal_signal, SIG_DFL);
	raise(runner->fatal_signal);
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
}

static struct error *stop(struct runner *runner, int number)
{
	struct error *error = error_create("stopped before the report was made");

	runner->fatal_signal = number;
	error->code = EINTR;
	return error;
}

/* Returns only in the parent. The child's errno comes through `pipe` if it cannot be run. */
static pid_t fork_program(const struct runner *runner, const struct child *child, int pipe)
{
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	if (child->is_detached) {
		setsid();
		dup2(child->output, STDIN_FILENO);
	} else {
		/* If we were killed, a recorder would otherwise go on for ever. */
		prctl(PR_SET_PDEATHSIG, child->hears_signals ? SIGTERM : SIGKILL);
	}
	dup2(child->output, STDOUT_FILENO);
	dup2(child->messages, STDERR_FILENO);
	if (child->hears_signals)
		sigprocmask(SIG_SETMASK, &runner->original_mask, NULL);
	execvp(child->argv[0], child->argv);
	int code = errno;
	_exit(write(pipe, &code, sizeof(code)) < 0);
}

static struct error *start(const struct runner *runner, struct child *child)
{
	const char *program = child->argv[0];
	int ends[2];
	int code = 0;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_system(errno, "cannot run %s", program);
	child->pid = fork_program(runner, child, ends[1]);
	if (child->pid < 0)
		code = errno;
	close(ends[1]);
	if (read(ends[0], &code, sizeof(code)) > 0)
		waitpid(child->pid, NULL, 0);
	close(ends[0]);
	if (code == ENOENT)
		return error_advise(error_system(code, "cannot run %s", program), "Install it.");
	return code ? error_system(code, "cannot run %s", program) : NULL;
}

static bool is_ctrl_c(const siginfo_t *signal)
{
	return signal->si_code == SI_KERNEL && signal->si_signo == SIGINT;
}

/* Returns true at a new request to stop, or false at the child's end, and then gives its status. */
static bool await_request(struct runner *runner, pid_t child, siginfo_t *signal, int *status)
{
	int outcome = 0;

	while (waitpid(child, &outcome, WNOHANG) == 0) {
		if (sigwaitinfo(&runner->awaited, signal) < 0 || signal->si_signo == SIGCHLD)
			continue;
		if (is_ctrl_c(signal) || !runner->signal_time ||
		    clock_now() - runner->signal_time >= DUPLICATE_WINDOW) {
			runner->signal_time = clock_now();
			return true;
		}
	}
	*status = WIFSIGNALED(outcome) ? -WTERMSIG(outcome) : WEXITSTATUS(outcome);
	return false;
}

struct error *runner_run_recorder(struct runner *runner, const struct arguments *arguments,
				  int *status)
{
	struct child child = { arguments->items, STDOUT_FILENO, STDERR_FILENO,
			       .hears_signals = true };
	unsigned requests = 0;
	siginfo_t signal;

	TRY(start(runner, &child));
	while (await_request(runner, child.pid, &signal, status)) {
		requests++;
		if (!is_ctrl_c(&signal)) /* which has reached the child already */
			kill(child.pid, signal.si_signo);
	}
	runner->spare_requests = requests == 0;
	if (*status >= 0 || !sigismember(&runner->awaited, -*status))
		return NULL;
	if (requests > 1)
		return stop(runner, -*status);
	*status = EXIT_PARTIAL; /* the recorder got one signal twice, and cut its stream short */
	return NULL;
}

static struct error *run_shielded(struct runner *runner, struct child child, int *status)
{
	siginfo_t signal;

	TRY(start(runner, &child));
	while (await_request(runner, child.pid, &signal, status)) {
		if (runner->spare_requests > 0) {
			runner->spare_requests--;
			cli_notice("making the report; a second signal stops that");
			continue;
		}
		kill(child.pid, SIGKILL);
		waitpid(child.pid, NULL, 0);
		return stop(runner, signal.si_signo);
	}
	return NULL;
}

struct error *runner_run_foreground(struct runner *runner, const struct arguments *arguments,
				    int *status)
{
	struct child child = { arguments->items, STDOUT_FILENO, STDERR_FILENO,
			       .hears_signals = false };

	return run_shielded(runner, child, status);
}

/* Our commands say what failed on one line, and what to do about it on the next. */
static struct error *error_of_program(const char *program, int status, int messages)
{
	char text[MAX_MESSAGE_SIZE] = "";
	char *rest = text;

	if (status < 0)
		return error_create("%s failed: %s", text_basename(program), strsignal(-status));
	if (pread(messages, text, sizeof(text) - 1, 0) <= 0)
		return error_create("%s failed with status %d", text_basename(program), status);
	struct error *error = error_create("%s", strsep(&rest, "\n"));
	const char *remedy = strsep(&rest, "\n");
	return remedy && *remedy ? error_advise(error, "%s", remedy + strspn(remedy, " ")) : error;
}

struct error *runner_run_captured(struct runner *runner, const struct arguments *arguments,
				  int output)
{
	AUTO_CLOSE int messages = memfd_create("messages", MFD_CLOEXEC);
	struct child child = { arguments->items, output, messages, .hears_signals = false };
	int status = EXIT_DONE;

	TRY(run_shielded(runner, child, &status));
	if (status != EXIT_DONE && status != EXIT_PARTIAL)
		return error_of_program(arguments->items[0], status, messages);
	return NULL;
}

struct error *runner_detach(const struct runner *runner, const char *program, const char *path)
{
	char *argv[] = { (char *)program, (char *)path, NULL };
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct child child = { argv, null, null, .hears_signals = true, .is_detached = true };

	return error_advise(start(runner, &child), "Install it, or open %s yourself.", path);
}
