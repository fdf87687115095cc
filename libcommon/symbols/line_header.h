/* The header of a line table: how its program is encoded, and the files that it names. */
#pragma once

#include "symbols/unit.h"

enum { MAX_LINE_TABLE_FILES = 1 << 20 };

struct path_entry {
	struct form_value name;
	uint64_t directory;
	const char *path; /* once it has been asked for */
};

struct path_entries {
	struct path_entry *items;
	size_t count;
	size_t capacity;
};

struct line_header {
	struct dwarf_encoding encoding;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct cursor operand_counts; /* of the standard opcodes, from 1 */
	struct cursor program;
	/* Both count from 0. Before DWARF 5 the table lacks that entry, and it is empty here. */
	struct path_entries directories;
	struct path_entries files;
};

/* Returns false if the header is damaged. It points into `table`, and needs a deinit either way. */
bool line_header_init(struct line_header *header, struct cursor table);
void line_header_deinit(struct line_header *header);

/* Appends the path of file `index`, if there is one. `directory` is where `unit` was compiled. */
MUST_CHECK struct error *line_header_read_path(const struct line_header *header,
					       const struct dwarf_unit *unit, const char *directory,
					       uint64_t index, struct buffer *path);
