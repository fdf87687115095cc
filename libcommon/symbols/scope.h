/*
 * The functions of a unit, and the calls inlined into them, as a tree by address. Each level is
 * read when an address first leads there.
 */
#pragma once

#include "symbols/code_ranges.h"

/* A unit, a function or an inlined call. A zeroed scope stands for a unit. */
struct dwarf_scope {
	uint64_t die_offset;	       /* in the unit */
	struct range_map inner_ranges; /* to indexes of `inner`; it belongs to the arena */
	struct dwarf_scope *inner;     /* NULL until they have been read */

	/* Left for whoever reads the entry. */
	const struct declaration *declaration;
	const char *source_name; /* see source_name.h */
	uint32_t call_file;
	uint32_t call_line;
};

/* Sets `inner` to the scope directly in `outer` that holds `address`, or to NULL. */
MUST_CHECK struct error *scope_find_inner(struct dwarf_scope *outer, struct dwarf_unit *unit,
					  struct code_bounds bounds, uint64_t address,
					  struct arena *arena, struct dwarf_scope **inner);
