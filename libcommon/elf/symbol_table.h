/*
 * The functions that ELF symbol tables name, by address.
 *
 * Of several names for one address, the one that a programmer would write is kept: malloc, not
 * __libc_malloc. Versions and the suffixes of a compiler's copies (.cold, .part.0) are dropped.
 * PLT entries are called name@plt.
 */
#pragma once

#include "elf/file.h"

struct elf_symbol {
	const char *name; /* as linked, so perhaps mangled; valid as long as the table */
	uint64_t start;
	uint64_t size;
	bool sized; /* else `size` is only the distance to the next symbol */
};

struct symbol_table;

/*
 * Reads .symtab, .dynsym and the PLT of `elf`, and the .symtab of its `debug_file`. Either may be
 * NULL, and both must outlive the table. Without a .symtab, MiniDebugInfo and Go's pclntab stand
 * in. A damaged table costs only its own names. The reason goes into `*problem`, if that is NULL.
 */
struct symbol_table *symbol_table_create(struct elf_file *elf, struct elf_file *debug_file,
					 struct error **problem);

void symbol_table_destroy(struct symbol_table *table);
DEFINE_AUTO(symbol_table);

/* Finds the function that holds a link-time address. The nearest one is never guessed. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct elf_symbol *symbol);
