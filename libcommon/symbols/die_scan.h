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

/* What is known of the abbreviations of one unit. A zeroed table knows none. */
struct abbreviation_table {
	struct dwarf_encoding encoding;
	struct table by_code; /* by the code of the abbreviation */
	struct arena arena;
};

struct offset_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/* Returns false if the abbreviations are damaged. It needs a deinit either way. */
bool abbreviation_table_init(struct abbreviation_table *table, struct cursor abbreviations,
			     const struct dwarf_encoding *encoding);
void abbreviation_table_deinit(struct abbreviation_table *table);

/*
 * Lists the offsets of the entries that have addresses, below the entry that `unit` is placed at.
 * Below a unit those are all its functions; below a function or an inlined call, the calls inlined
 * directly into it. Returns false if the entries are damaged.
 */
bool die_scan_scopes(const struct abbreviation_table *table, struct cursor unit,
		     struct offset_list *offsets);
