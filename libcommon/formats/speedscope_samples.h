/* The samples of a speedscope file. Of an evented profile, each stretch between events is one. */
#pragma once

#include "formats/importer.h"
#include "formats/speedscope_file.h"

/* A zeroed one is before the first sample. */
struct speedscope_samples {
	struct speedscope_file file;
	size_t next_profile;
	double carry; /* what rounding has left out so far */

	/* Of the profile at hand. */
	const struct speedscope_profile *profile;
	struct thread thread;
	struct cursor codes;
	const double *values;
	size_t depth; /* of the frames that are open */
};

void speedscope_samples_deinit(struct speedscope_samples *reader);

/* Chooses among the profiles once they have been read, and sets the importer's header. */
MUST_CHECK struct error *speedscope_samples_begin(struct speedscope_samples *reader,
						  struct importer *importer);

/* As import_format.read_sample. */
MUST_CHECK struct error *speedscope_samples_next(struct speedscope_samples *reader,
						 struct importer *importer, bool *found);
