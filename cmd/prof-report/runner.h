/* Runs other programs one at a time, and passes on to them the signals that would end this one. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "arguments.h"

struct runner {
	sigset_t awaited;
	sigset_t original_mask;
	int64_t signal_time; /* when the last signal came */
	int fatal_signal;    /* one that stopped the work, or 0 */
};

/* From here on SIGINT, SIGTERM and SIGHUP take effect only through the runner. */
void runner_init(struct runner *runner);

/* Ends the program by the signal that stopped the work, if one did. */
void runner_finish(const struct runner *runner);

/*
 * Runs a program that has the user's attention: it has our descriptors, and may take a signal as a
 * request to finish. Gives its exit status, or the negated number of a signal that it crashed with.
 * Stopping the work is an error with the code EINTR.
 */
MUST_CHECK struct error *runner_run_foreground(struct runner *runner,
					       const struct arguments *arguments, int *status);

/*
 * Runs a program with `output` as its standard output. Any signal stops the work. What it says
 * becomes the error if it fails, and is otherwise dropped; partial input is no failure.
 */
MUST_CHECK struct error *runner_run_captured(struct runner *runner,
					     const struct arguments *arguments, int output);

/* Starts a program from PATH on `path`, to outlive this one and hold none of its pipes open. */
MUST_CHECK struct error *runner_detach(const struct runner *runner, const char *program,
				       const char *path);
