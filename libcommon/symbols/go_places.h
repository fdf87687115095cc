/* Files, lines and inlined calls from the pclntab, for Go binaries that have no DWARF. */
#pragma once

#include "elf/go_table.h"
#include "symbols/place.h"

/* Sets `places` to those of a link-time address, innermost first. After an error there are none. */
MUST_CHECK struct error *go_places_find(const struct go_table *table, uint64_t address,
					struct place_list *places);
