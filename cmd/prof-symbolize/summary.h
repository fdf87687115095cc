/* What the user is told at the end: the totals, and the modules that lack symbols. */
#pragma once

#include "base/dictionary.h"
#include "stream/model.h"
#include "symbolizer.h"

/* A zeroed summary is empty. */
struct summary {
	struct totals totals;
	LIST_OF(struct module_report *) reports;
	struct dictionary reports_by_file; /* by path and build id */
	struct table reports_by_module;	   /* by fingerprint */
	uint64_t stacks;		   /* how many summary_add_sample() has seen */
	bool overflowed;		   /* more modules lack symbols than are reported */
	struct arena arena;
};

void summary_deinit(struct summary *summary);

/* Counts a frame as it was left by the `reply` about its module. */
void summary_add_frame(struct summary *summary, const struct frame *frame,
		       const struct lookup_reply *reply);

/* Charges a sample, whose frames have been looked up, to each module that it lacks symbols of. */
void summary_add_sample(struct summary *summary, const struct sample *sample);

/* Prints at most five lines, unless `is_verbose`. It advises no option that was `given`. */
void summary_print(struct summary *summary, const struct search_paths *given, bool is_verbose);
