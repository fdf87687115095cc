/* The samples of V8's CPU profiles, weighed and stacked as speedscope does it. */
#pragma once

#include "formats/importer.h"
#include "formats/v8_profiles.h"

/* A zeroed one is before the first sample. */
struct v8_samples {
	struct v8_profiles profiles;
	size_t next_profile;

	/* Of the profile at hand. */
	struct v8_profile *profile;
	struct thread thread;
	size_t next_node; /* if it has only counts of hits */
	struct cursor samples;
	struct cursor steps;
	int64_t clock; /* what V8 gave as the time of the next sample */
	int64_t time;  /* when the one before ended */

	/* Of the run at hand, whose samples all have one node. */
	size_t left_in_run;
	int64_t run_end;
	size_t depth;
	unsigned flags;
	bool is_idle;
	const struct v8_node *path[MAX_STACK_DEPTH]; /* the node of each of the importer's frames */
};

void v8_samples_deinit(struct v8_samples *reader);

/* Checks the profiles once they have been read, and sets the importer's header. */
MUST_CHECK struct error *v8_samples_begin(struct v8_samples *reader, struct importer *importer);

/* As import_format.read_sample. */
MUST_CHECK struct error *v8_samples_next(struct v8_samples *reader, struct importer *importer,
					 bool *found);
