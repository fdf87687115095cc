/* Runs other programs one at a time, and passes on to them the signals that would end this one. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "arguments.h"

struct runner {
	sigset_t awaited;
	sigset_t original_mask;
	unsigned spare_requests; /* to stop, which only end the recording and not the work */
	int64_t signal_time;	 /* when the last request came */
	int fatal_signal;	 /* one that stopped the work, or 0 */
};

/* From here on SIGINT, SIGTERM and SIGHUP take effect only through the runner. */
void runner_init(struct runner *runner);

/* Ends the program by the signal that stopped the work, if one did. */
void runner_finish(const struct runner *runner);

/*
 * Runs a program that has our descriptors. Gives its exit status, or the negated number of a signal
 * that it crashed with. Stopping the work is an error with the code EINTR.
 */
typedef struct error *runner_method(struct runner *runner, const struct arguments *arguments,
				    int *status);

/*
 * Requests to stop are passed on to the recorder, which takes the first as one to finish. If it
 * ends before any has come, the first is let pass later: a timeout may strike just then.
 */
MUST_CHECK runner_method runner_run_recorder;

/* No signal reaches this program, not even one to the process group. A request stops the work. */
MUST_CHECK runner_method runner_run_foreground;

/*
 * The same, with `output` as the program's standard output. What it says becomes the error if it
 * fails, so give it --quiet. Partial input is no failure.
 */
MUST_CHECK struct error *runner_run_captured(struct runner *runner,
					     const struct arguments *arguments, int output);

/* Starts a program from PATH on `path`, to outlive this one and hold none of its pipes open. */
MUST_CHECK struct error *runner_detach(const struct runner *runner, const char *program,
				       const char *path);
