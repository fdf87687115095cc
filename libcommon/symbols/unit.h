/*
 * One unit of .debug_info.
 *
 * libdwarf is shown each unit alone, as if it were the whole section. So only the units in use are
 * read and held, and its search for the unit of an entry, which is linear, has nothing to search.
 */
#pragma once

#include "symbols/die_scan.h"
#include "symbols/dwarf_file.h"
#include "symbols/libdwarf_session.h"

struct dwarf_unit {
	struct dwarf_file *file;
	uint64_t offset;
	struct dwarf_encoding encoding;
	uint8_t type;		/* DW_UT_ */
	uint64_t abbrev_offset; /* from `abbrev_base` */
	uint64_t root_offset;	/* in the unit, of its first entry */
	uint64_t split_id;	/* joins a skeleton and its split unit */

	/* Where the unit's parts of other sections begin. */
	uint64_t abbrev_base;
	uint64_t address_base;
	uint64_t ranges_base;
	uint64_t string_offsets_base;
	uint64_t base_address; /* for range lists */
	bool bases_known;
	struct dwarf_unit *skeleton; /* of a split unit, else NULL */

	/* Set while the unit is open. */
	struct libdwarf_session *session;
	struct cursor bytes;
	struct abbreviation_table abbreviations; /* empty until it is needed */
	struct range_map parents;		 /* likewise; see die_scan_parents() */
	bool has_parents;
	struct buffer storage;
	uint64_t last_use;
};

struct unit_list {
	struct dwarf_unit **items;
	size_t count;
	size_t capacity;
};

/* Owns the units of several files, and bounds what the open ones hold. A zeroed pool is empty. */
struct unit_pool {
	struct arena arena;
	struct unit_list open;
	size_t held_bytes;
	uint64_t clock;
};

void unit_pool_deinit(struct unit_pool *pool);

/* Closes the units that have been idle longest, if too much is held. No entry may be open. */
void unit_pool_trim(struct unit_pool *pool);

/* The unit that begins at `offset`. Nothing of it is read until it is opened. */
struct dwarf_unit *unit_at(struct dwarf_file *file, uint64_t offset);

/* The unit that holds `offset`. */
MUST_CHECK struct error *unit_around(struct dwarf_file *file, uint64_t offset,
				     struct dwarf_unit **unit);

/* Reads the unit and its header, unless it is open. */
MUST_CHECK struct error *unit_open(struct dwarf_unit *unit);

/* As die_scan_relatives(), below the entry at `offset`, or below the root for 0. */
MUST_CHECK struct error *unit_list_relatives(struct dwarf_unit *unit, uint64_t offset,
					     enum die_relatives relatives,
					     struct offset_list *offsets);

/* Sets `parent` to the namespace, class or function around the entry at `offset`, or to 0. */
MUST_CHECK struct error *unit_find_parent(struct dwarf_unit *unit, uint64_t offset,
					  uint64_t *parent);

/*
 * The string that `value` stands for, or "" if none is at hand. It is valid as long as the unit's
 * file and `arena`.
 */
MUST_CHECK struct error *unit_read_string(const struct dwarf_unit *unit, struct form_value value,
					  struct arena *arena, const char **text);

/* The address that `value` is, or is the index of. */
MUST_CHECK struct error *unit_read_address(const struct dwarf_unit *unit, struct form_value value,
					   uint64_t *address);
