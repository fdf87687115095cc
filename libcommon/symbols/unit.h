/* One unit of .debug_info. Only the units in use are read and held. */
#pragma once

#include "symbols/abbreviation.h"
#include "symbols/dwarf_file.h"

struct dwarf_unit {
	struct dwarf_file *file;
	uint64_t offset;
	struct dwarf_encoding encoding;
	uint64_t root_offset; /* in the unit, of its first entry */
	uint64_t split_id;    /* joins a skeleton and its split unit */

	/* Where the unit's parts of other sections begin. For a split unit, split.c sets them. */
	uint64_t abbrev_base;
	uint64_t address_base;
	uint64_t ranges_base;
	uint64_t string_offsets_base;
	uint64_t base_address;	     /* for range lists */
	struct dwarf_unit *skeleton; /* of a split unit, else NULL */

	/* Set while the unit is open. */
	bool is_open;
	struct cursor bytes;
	struct buffer storage;
	struct abbreviation_table abbreviations;
	struct range_map parents; /* empty until die_parent() needs it */
	uint64_t last_use;
};

void dwarf_pool_deinit(struct dwarf_pool *pool);

/* Closes the units that have been idle longest, if too much is held. This ends any die_walk. */
void dwarf_pool_trim(struct dwarf_pool *pool);

/* The unit that begins at `offset`. Nothing of it is read until it is opened. */
struct dwarf_unit *unit_at(struct dwarf_file *file, uint64_t offset);

/* Reads the unit and its header, unless it is open. Returns false if the pool has met damage. */
bool unit_open(struct dwarf_unit *unit);

/* An attribute of the entry at `offset`. The unit must be open. */
struct form_value unit_read_value(struct dwarf_unit *unit, uint64_t offset, uint16_t attribute);

/* The string that `value` stands for, or "". It is valid as long as the file and `arena`. */
const char *unit_read_string(const struct dwarf_unit *unit, struct form_value value,
			     struct arena *arena);

/* The address that `value` is, or is the index of. */
uint64_t unit_read_address(const struct dwarf_unit *unit, struct form_value value);
