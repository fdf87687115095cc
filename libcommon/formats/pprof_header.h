/* What a pprof profile measures, and which of each sample's values to take. */
#pragma once

#include "formats/pprof_index.h"

enum { PPROF_MAX_SAMPLE_TYPES = 64 };

struct pprof_columns {
	size_t count;	/* of values in each sample */
	size_t weight;	/* which of them */
	uint64_t scale; /* turns that value into the header's unit */
	size_t samples; /* which is the number of samples; `count` if none is */
};

/* Fills in the importer's header, duration and mark of partial input. */
MUST_CHECK struct error *pprof_read_header(struct pprof_index *index,
					   struct pprof_columns *columns);
