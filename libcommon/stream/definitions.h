/* What a segment has defined so far, as its reader knows it. A zeroed set is empty. */
#pragma once

#include "stream/catalog.h"
#include "stream/fields.h"

/* Objects of one type, in the order of their ids. */
struct definition_list {
	const void **items;
	size_t count;
	size_t capacity;
};

struct definitions {
	struct catalog catalog;
	struct header header;
	struct definition_list strings;
	struct definition_list modules;
	struct definition_list frames; /* the last is `draft` until definitions_commit_frame() */
	struct frame draft; /* kept out of the catalog, since its SYMBOLS mostly follow at once */
	struct definition_list threads;
	struct definition_list labels;
	size_t cost; /* towards MAX_DEFINITIONS_COST */
};

void definitions_deinit(struct definitions *definitions);

/* Reads a record of a type from RECORD_HEADER to RECORD_LABELS. */
MUST_CHECK struct error *definitions_read(struct definitions *definitions, enum record_type type,
					  struct fields *fields);

/* Puts the newest frame into the catalog, if it is not there yet. Call it before using frames. */
static inline void definitions_commit_frame(struct definitions *definitions)
{
	struct definition_list *frames = &definitions->frames;

	if (frames->count && frames->items[frames->count - 1] == &definitions->draft)
		frames->items[frames->count - 1] =
			catalog_frame(&definitions->catalog, &definitions->draft);
}

/* Reads an id that may be 0, and returns its object or NULL. */
static inline const void *field_optional(struct fields *fields, const char *name,
					 const struct definition_list *list)
{
	uint64_t id = field_uint(fields, name, list->count);

	return id ? list->items[id - 1] : NULL;
}
