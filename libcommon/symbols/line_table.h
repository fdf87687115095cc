/* From addresses to files and lines, for one unit. */
#pragma once

#include "symbols/code_ranges.h"
#include "symbols/place.h"

struct line_table;

/* Reads the table of the unit whose first entry is `root`. If there is none, it is empty. */
struct line_table *line_table_create(struct die root, struct code_bounds bounds);
void line_table_destroy(struct line_table *table);

/* Sets the file, line and discriminator of `place`, if a row holds the address. */
void line_table_find(struct line_table *table, uint64_t address, struct source_place *place);

/* The path of file `index`, or NULL. Paths are valid as long as the unit's pool. */
const char *line_table_path(struct line_table *table, uint64_t index);
