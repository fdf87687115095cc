/*
 * The addresses that an entry covers.
 *
 * Range lists are decoded here, because libdwarf 20210528 misreads those of split units and crashes
 * on damaged ones.
 */
#pragma once

#include "symbols/die.h"

/* For one map. Entries can share a list, so the size of the input is no bound. */
enum { MAX_RANGES = 1 << 21 };

/*
 * Where the file has code. Linkers keep the DWARF of the functions that they discard, with
 * addresses such as 0 and -1, and in a small file those ranges would overlap real code.
 */
struct code_bounds {
	uint64_t start;
	uint64_t end;
};

struct code_bounds code_bounds_of(const struct elf_file *elf);

static inline bool code_bounds_hold(struct code_bounds bounds, uint64_t address)
{
	return address >= bounds.start && address < bounds.end;
}

struct range_collector {
	struct range_map *map;
	struct code_bounds bounds;
	size_t seen; /* counted against MAX_RANGES */
};

/* Adds the entry's ranges that begin within the bounds to the map, each with `value`. */
MUST_CHECK struct error *collect_die_ranges(struct range_collector *collector,
					    const struct die *die, uint64_t value);

/* The same for the list that `attribute`, a DW_AT_ranges in the unit, leads to. */
MUST_CHECK struct error *collect_range_list(struct range_collector *collector,
					    const struct dwarf_unit *unit,
					    struct form_value attribute, uint64_t value);

/*
 * Adds what .debug_aranges lists, each range with the offset of its unit, and marks those offsets
 * in `units`. Compilers may leave any unit out, and clang leaves out all.
 */
MUST_CHECK struct error *collect_listed_ranges(struct range_collector *collector,
					       struct dwarf_file *file, struct table *units);
