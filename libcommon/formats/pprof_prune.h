/*
 * A profile's drop_frames and keep_frames, by which pprof hides allocators and the like: a function
 * that matches the first and not the second is left out, with all that it called.
 */
#pragma once

#include <regex.h>

#include "formats/importer.h"

/* Zeroed, it drops nothing. */
struct pprof_pruner {
	regex_t patterns[2]; /* to drop, and to keep */
	size_t pattern_count;
};

/* Either may be NULL. A pattern that POSIX cannot express is ignored, with a notice. */
void pprof_pruner_init(struct pprof_pruner *pruner, const struct importer *importer,
		       const char *drop, const char *keep);
void pprof_pruner_deinit(struct pprof_pruner *pruner);

/* Cuts the importer's stack, whose root is first. */
void pprof_prune(const struct pprof_pruner *pruner, struct importer *importer);
