/* Debugging information entries and their attributes, as libdwarf finds them. */
#pragma once

#include "symbols/unit.h"

struct entry {
	struct unit *unit;
	Dwarf_Die handle; /* NULL for no entry */
	uint16_t tag;	  /* DW_TAG_ */
};

/* Opens the entry at `offset` in the unit, and the unit if need be. */
MUST_CHECK struct error *entry_open(struct unit *unit, uint64_t offset, struct entry *entry);

/* Opens the entry that describes the unit itself. */
MUST_CHECK struct error *entry_open_root(struct unit *unit, struct entry *entry);

void entry_deinit(struct entry *entry);

/* An attribute that the entry lacks is VALUE_ABSENT, with the number 0. */
MUST_CHECK struct error *entry_read(const struct entry *entry, uint16_t attribute,
				    struct value *value);

/* Reads `attribute`, or else `alternative`, as for a standard one and its GNU forerunner. */
MUST_CHECK struct error *entry_read_either(const struct entry *entry, uint16_t attribute,
					   uint16_t alternative, struct value *value);
