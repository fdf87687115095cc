/* Debugging information entries and their attributes, as libdwarf finds them. */
#pragma once

#include "symbols/unit.h"

struct die {
	struct dwarf_unit *unit;
	uint64_t offset;  /* in the unit */
	Dwarf_Die handle; /* NULL for no entry */
	uint16_t tag;	  /* DW_TAG_ */
};

/* Opens the entry at `offset` in the unit, and the unit if need be. */
MUST_CHECK struct error *die_open(struct dwarf_unit *unit, uint64_t offset, struct die *die);

/* Opens the entry that describes the unit itself. */
MUST_CHECK struct error *die_open_root(struct dwarf_unit *unit, struct die *die);

void die_deinit(struct die *die);

/* An attribute that the entry lacks is VALUE_ABSENT, with the number 0. */
MUST_CHECK struct error *die_read(const struct die *die, uint16_t attribute,
				  struct form_value *value);

/* Reads `attribute`, or else `alternative`, as for a standard one and its GNU forerunner. */
MUST_CHECK struct error *die_read_either(const struct die *die, uint16_t attribute,
					 uint16_t alternative, struct form_value *value);

/* Where an entry is. */
struct die_place {
	struct dwarf_unit *unit; /* NULL for no entry */
	uint64_t offset;
};

/* Follows a value of `die`. There is no entry if it is no reference, or one to a missing file. */
MUST_CHECK struct error *die_follow(const struct die *die, struct form_value reference,
				    struct die_place *target);
