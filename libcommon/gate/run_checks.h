/* Whether each run shows its program whole, and all runs show it alike. */
#pragma once

#include "gate/packed_run.h"
#include "gate/result.h"

/* Where a run has its system time depends on the recorder's privileges and back end. */
enum system_view { IN_KERNEL_STACKS, IN_ONE_MARKER, IN_THE_CALLERS, SYSTEM_VIEWS };

/* What the runs so far were like. Zeroed, it knows none. */
struct run_checks {
	const char *examples[SYSTEM_VIEWS]; /* the path of a run with that view, or NULL */
	double system_share;		    /* the largest of any run */
	const char *first_exit;		    /* the path of the first run that has an exit code */
	uint8_t exit_code;
	const char *first_cut_off; /* the path of the first whose command outlasted the recording */
};

/* Adds a doubt if the run is partial, empty or failed. */
void run_checks_add_run(struct run_checks *checks, struct gate_result *result, const char *path,
			const struct packed_run *packed);

/* Sets the run's path and any flaw. Their texts belong to the result. */
void run_checks_describe(struct run *run, struct gate_result *result, const char *path,
			 const struct packed_run *packed);

/* Adds a doubt for each flaw, and if runs differ in where system time is or in how they end. */
void run_checks_conclude(const struct run_checks *checks, struct gate_result *result);
