/* The abbreviations of a unit, which tell how each of its entries is laid out. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/form.h"

/* A value whose size must be read, and the values of fixed size that come before it. */
struct skip_step {
	uint32_t fixed_size;
	uint32_t form;
};

struct abbreviation {
	uint64_t tag;
	bool has_children;
	bool has_addresses;
	bool has_name;
	struct cursor attributes; /* their names and forms, in .debug_abbrev */

	/* Nearly all entries are only passed over, so the way to do that is worked out once. */
	const struct skip_step *steps;
	size_t step_count;
	uint32_t tail_size; /* of the values after the last step */
};

/* Set the first two fields, and zero the rest. The table is read only as far as it is needed. */
struct abbreviation_table {
	struct dwarf_encoding encoding;
	struct cursor unread;
	struct table by_code;
	struct arena arena;
	bool has_types;
};

void abbreviation_table_deinit(struct abbreviation_table *table);

/* Whether entries can have types, which -g1 leaves out. */
bool abbreviation_table_has_types(struct abbreviation_table *table);

/*
 * Moves `unit` past the entry that it is at, but not past its children. Returns NULL for the entry
 * that ends a list of children, and when `unit` fails.
 */
const struct abbreviation *abbreviation_skip_entry(struct abbreviation_table *table,
						   struct cursor *unit);

/* Reads an attribute, or its forerunner from before the standard, of the entry `unit` is at. */
struct form_value abbreviation_read_value(struct abbreviation_table *table, struct cursor *unit,
					  uint16_t attribute);
