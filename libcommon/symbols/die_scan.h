/*
 * Finds the few entries of a unit that describe code, for libdwarf to read.
 *
 * Nearly all the others are types. libdwarf allocates and decodes each entry that it passes, which
 * took most of the time; here the size of each is worked out once, from its abbreviation.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "elf/ranges.h"
#include "symbols/form.h"

/* What is known of the abbreviations of one unit. A zeroed table knows none. */
struct abbreviation_table {
	struct dwarf_encoding encoding;
	struct table by_code; /* by the code of the abbreviation */
	struct arena arena;
	bool has_types; /* which -g1 leaves out */
};

struct offset_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

void offset_list_deinit(struct offset_list *list);

/* Which entries below another one to list. */
enum die_relatives {
	/*
	 * Those that have addresses. Below a unit they are all its functions; below a function or
	 * an inlined call, the calls inlined directly into it.
	 */
	INNER_CODE,
	CHILDREN,
	TEMPLATE_ARGUMENTS, /* among the children */
	UNNAMED_CLASSES,    /* among the children, or with only lexical blocks between */
};

/* Returns false if the abbreviations are damaged. It needs a deinit either way. */
bool abbreviation_table_init(struct abbreviation_table *table, struct cursor abbreviations,
			     const struct dwarf_encoding *encoding);
void abbreviation_table_deinit(struct abbreviation_table *table);

/* These begin at the entry that `unit` is placed at, and return false on damaged entries. */

/* Appends the offsets of its relatives. */
bool die_scan_relatives(const struct abbreviation_table *table, struct cursor unit,
			enum die_relatives relatives, struct offset_list *offsets);

/* Maps the offset of each entry to that of the innermost namespace, class or function around it. */
bool die_scan_parents(const struct abbreviation_table *table, struct cursor unit,
		      struct range_map *parents);
