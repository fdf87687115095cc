/* A command to record from its start: forked, held while sources attach, then let go. */
#pragma once

#include "base/error.h"
#include "stream/lifecycle.h"

/* Without a command, its `pid` is 0 and its `descriptor` -1. It lasts as long as the recorder. */
struct launch {
	const char *program;
	int32_t pid;
	int descriptor; /* becomes readable when the command ends; -1 without pidfds */
	bool has_proxy; /* its parent is not the recorder; `descriptor` is a socket to that */
	int gate;	/* a byte goes in to release the child; errno comes out if exec fails */
	int exec_code;
	bool released;
};

/* Puts `text` before what the variable has, in the environment that a command inherits. */
void prepend_to_variable(const char *name, const char *text, const char *separator);

/* The real path of the file that execvp() would run, or NULL. The caller frees it. */
char *launch_find_program(const char *name);

/*
 * Call before the recorder changes its signals or limits, so that the command has the caller's.
 * If the stream at `output_path` shares standard output, the command gets standard error instead.
 * A command that is never released does not run.
 */
MUST_CHECK struct error *launch_prepare(struct launch *launch, const char **command,
					const char *output_path, bool is_below_tracer);

/* Lets the command run, and returns once it has been executed. */
MUST_CHECK struct error *launch_release(struct launch *launch);

/* Whether all the command's threads have begun to exit, though it has not ended yet. */
bool launch_is_exiting(const struct launch *launch);

/* How the command has ended, if it has. It is not reaped. */
struct process_status launch_status(const struct launch *launch);

/* Whether the command was released, and has not ended yet. */
bool launch_is_running(const struct launch *launch);

/*
 * Waits for the command, and returns the status for the recorder, whose own is `status`: as with
 * env(1), 126 or 127 if the command could not be run, else `status` unless 0, else the command's.
 */
int launch_finish(struct launch *launch, int status);
