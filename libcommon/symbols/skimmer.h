/*
 * Finds the few entries of a unit that describe code, for libdwarf to read.
 *
 * Nearly all the others are types. libdwarf allocates and decodes each entry that it passes, which
 * took most of the time; here the size of each is worked out once, from its abbreviation.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/form.h"

/* What is known of the abbreviations of one unit. A zeroed skimmer knows none. */
struct skimmer {
	struct encoding encoding;
	struct table shapes; /* by the code of the abbreviation */
	struct arena arena;
};

struct offset_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/* Returns false if the abbreviations are damaged. It needs a deinit either way. */
bool skimmer_init(struct skimmer *skimmer, struct cursor abbreviations,
		  const struct encoding *encoding);
void skimmer_deinit(struct skimmer *skimmer);

/*
 * Lists the offsets of the entries that have addresses, below the entry that `unit` is placed at.
 * Below a unit those are all its functions; below a function or an inlined call, the calls inlined
 * directly into it. Returns false if the entries are damaged.
 */
bool skimmer_list_scopes(const struct skimmer *skimmer, struct cursor unit,
			 struct offset_list *offsets);
