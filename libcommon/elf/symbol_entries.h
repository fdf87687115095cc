/* The raw entries of .symtab or .dynsym. */
#pragma once

#include "elf/file.h"

struct symbol_entries {
	struct cursor entries;
	struct cursor names;
	size_t count;
	uint8_t word_size;
};

struct symbol_entry {
	const char *name; /* "" if it has none */
	uint64_t value;
	uint64_t size;
	uint16_t section;
	uint8_t type;	 /* STT_ */
	uint8_t binding; /* STB_ */
};

/* Loads `section` and its string table. A NULL section has no entries. */
MUST_CHECK struct error *symbol_entries_load(struct elf_file *elf, struct elf_section *section,
					     struct symbol_entries *symbols);

/* An index past the end gives an entry with no name. */
struct symbol_entry symbol_entries_get(const struct symbol_entries *symbols, size_t index);
