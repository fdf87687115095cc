#include "prof-dump/terminal.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/installation.h"

/* Runs one of our commands on all of the file `input`. It reports its own failure. */
static struct error *run_filter(const char *const *arguments, int input, int output)
{
	const int standard[] = { input, output, STDERR_FILENO };
	int status = 0;
	pid_t pid = 0;

	lseek(input, 0, SEEK_SET);
	TRY(error_advise(installed_command_start(arguments, standard, &pid),
			 "Install it, or write a stream with -o."));
	waitpid(pid, &status, 0);
	return status ? error_create("%s has failed", arguments[0]) : NULL;
}

static struct error *write_file(struct dump *dump, int file)
{
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", file);
	AUTO(output) output = NULL;

	TRY(output_open(path, OUTPUT_IN_PLACE, &output));
	TRY(dump_write(dump, &output->sink));
	return output_commit(output);
}

struct error *dump_show(struct dump *dump, int terminal)
{
	const char *sysroot = dump->options.sysroot;
	const char *symbolize[] = { "prof-symbolize", "--quiet", sysroot ? "--sysroot" : NULL,
				    sysroot, NULL };
	const char *decode[] = { "prof-decode", "--quiet", "--backtrace", NULL };
	AUTO_CLOSE int raw = memfd_create("raw", MFD_CLOEXEC);
	AUTO_CLOSE int symbolized = memfd_create("symbolized", MFD_CLOEXEC);

	if (raw < 0 || symbolized < 0)
		return error_system(errno, "cannot create a file in memory");
	signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child would have a status */
	TRY(write_file(dump, raw));
	TRY(run_filter(symbolize, raw, symbolized));
	return run_filter(decode, symbolized, terminal);
}
