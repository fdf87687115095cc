/* Reads runs into a study, and refuses those that cannot be compared. */
#pragma once

#include "prof-diff/soundness.h"
#include "profile/stable_name.h"

struct loader {
	struct study *study;
	struct result *result;	     /* is told of runs that are empty, partial or lossy */
	const struct inputs *inputs; /* for --from and --event */
	uint64_t rate;		     /* of input that has only numbers of samples; 0 if unknown */
	bool needs_time;	     /* whether such input is of no use without a rate */
	/* The rest begins as zero. */
	struct stable_names *names;
	struct catalog catalog;
	struct header first; /* what the first run with samples measures */
	const char *first_path;
	struct soundness soundness;
};

void loader_deinit(struct loader *loader);

/* Adds the profile at `path` as a run. Of a folder, each file that is not hidden is a run. */
MUST_CHECK struct error *load_side(struct loader *loader, enum side side, const char *path);
