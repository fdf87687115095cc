/*
 * A pprof profile held whole, since its parts refer to each other in any order, and an index of
 * them. Frames are made only when a sample needs them.
 */
#pragma once

#include "formats/importer.h"
#include "formats/protobuf.h"

enum {
	PPROF_MAX_SIZE = 64 << 20,   /* decompressed */
	PPROF_MAX_ENTRIES = 2000000, /* strings, mappings, locations and functions together */
};

struct pprof_index {
	struct importer *importer;
	struct cursor profile;
	LIST_OF(uint32_t) strings; /* the offset of each field */
	struct table mappings;	   /* by id: the offset of the field, plus one */
	struct table locations;
	struct table functions;
	uint64_t main_mapping; /* the id of the first */
};

/* Reads all of the importer's source, which must then be left alone, into a zeroed index. */
MUST_CHECK struct error *pprof_index_load(struct pprof_index *index, struct importer *importer);
void pprof_index_deinit(struct pprof_index *index);

/* What these give belongs to the importer's catalog. The empty string gives NULL. */
MUST_CHECK struct error *pprof_string(struct pprof_index *index, uint64_t number,
				      const char **text);
MUST_CHECK struct error *pprof_frame(struct pprof_index *index, uint64_t location,
				     const struct frame **frame);

/* The error for a profile that is wrong as `what` says. */
MUST_CHECK NEVER_NULL struct error *pprof_damage(const char *what);
