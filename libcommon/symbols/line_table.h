/*
 * From addresses to files and lines, for one unit.
 *
 * The line program is run here, because libdwarf takes a row that begins an epilogue for the end of
 * a sequence, and its release of 20210528 starts DWARF 5 programs in the wrong file.
 */
#pragma once

#include "symbols/code_ranges.h"
#include "symbols/place.h"

struct line_table;

/*
 * Reads the table that the unit's DW_AT_stmt_list, `offset`, leads to; an absent one gives an empty
 * table. `directory` is where the unit was compiled, and must outlive the table.
 */
MUST_CHECK struct error *line_table_create(struct dwarf_unit *unit, struct form_value offset,
					   const char *directory, struct code_bounds bounds,
					   struct line_table **result);

void line_table_destroy(struct line_table *table);
DEFINE_AUTO(line_table);

/* Sets the file, line and discriminator of `place`, if a row holds the address. */
MUST_CHECK struct error *line_table_find(struct line_table *table, uint64_t address,
					 struct source_place *place);

/* The path of file `index`, or NULL. Paths are valid as long as the table. */
MUST_CHECK struct error *line_table_path(struct line_table *table, uint64_t index,
					 const char **path);
