/* The file that holds a runtime, as one process has loaded it. */
#pragma once

#include "base/dictionary.h"
#include "elf/symbol_entries.h"

/* Set the first four fields and zero the rest. */
struct runtime_image {
	struct elf_file *elf; /* its `machine` is the target's processor */
	const char *path;     /* as the process sees it */
	uint64_t bias;	      /* a run-time address minus its link-time address */
	bool is_main;	      /* it is the process's executable */

	struct symbol_entries symbols;
	struct dictionary by_name; /* name -> index into `symbols` */
};

/* Run-time addresses, of which `end` is the first past the range. */
struct address_range {
	uint64_t start;
	uint64_t end;
};

static inline bool address_range_holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

void runtime_image_deinit(struct runtime_image *image);

/* Where the file defines `name` in .dynsym, or in .symtab if it is static. Zeros if it does not. */
struct address_range runtime_image_symbol(struct runtime_image *image, const char *name);

/*
 * The same for the table `section`, or for .symtab if there is no such table. It builds no index,
 * and so is cheaper for a single name.
 */
struct address_range runtime_image_search(const struct runtime_image *image, const char *section,
					  const char *name);

/* Zeros if there is no such section. */
struct address_range runtime_image_section(const struct runtime_image *image, const char *name);

/* Copies initialised data from the file, which works before the process has run. */
bool runtime_image_read(const struct runtime_image *image, uint64_t address, void *bytes,
			size_t size);

/* All that the file's segments span. */
struct address_range runtime_image_extent(const struct runtime_image *image);
