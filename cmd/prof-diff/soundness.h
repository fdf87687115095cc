/* Whether each run shows its program whole, and all runs show it alike. */
#pragma once

#include "prof-diff/result.h"

/* Where a run has its system time depends on the recorder's privileges and back end. */
enum system_view { IN_KERNEL_STACKS, IN_ONE_MARKER, IN_THE_CALLERS, SYSTEM_VIEWS };

/* What the runs so far were like. Zeroed, it knows none. */
struct soundness {
	const char *examples[SYSTEM_VIEWS]; /* the path of a run with that view, or NULL */
	double system_share;		    /* the largest of any run */
};

/* Adds a doubt if the run is partial or empty, or much of its time lacks a whole stack. */
void soundness_add_run(struct soundness *soundness, struct result *result, const char *path,
		       const struct profile *profile);

/* Adds a doubt if system time would seem to have moved between the runs. */
void soundness_conclude(const struct soundness *soundness, struct result *result);
