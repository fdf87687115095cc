/* The index of a .dwp file, into which the split units of a whole program have been packed. */
#pragma once

#include "base/cursor.h"

/* Where one unit's parts of the sections begin. In a .dwo file they are all 0. */
struct contributions {
	uint64_t info;
	uint64_t abbrev;
	uint64_t string_offsets;
	uint64_t range_lists;
};

/* Looks for a unit in the content of .debug_cu_index, GNU's version 2 or DWARF's 5. */
bool dwp_index_find(struct cursor index, uint64_t split_id, struct contributions *found);
