/* Finds the tables of the Go runtime in a binary, without the help of its symbols. */
#pragma once

#include "elf/file.h"

/* The first word of a pclntab, by the release that introduced its format. */
#define GO_MAGIC_1_18 UINT32_C(0xfffffff0)
#define GO_MAGIC_1_20 UINT32_C(0xfffffff1)

/* What is needed of the runtime's pcHeader and moduledata. */
struct go_module {
	uint32_t magic;
	uint8_t instruction_size; /* the unit of the steps in a table of values by pc */
	uint64_t function_count;
	uint64_t text;	   /* the address from which the starts of functions count */
	uint64_t funcdata; /* the address from which offsets of funcdata count */
	/* The parts of the pclntab. Each runs to the section's end, and belongs to the file. */
	struct cursor function_names;
	struct cursor unit_files;
	struct cursor file_names;
	struct cursor values;
	struct cursor functions;
};

/* Whether the Go toolchain built the file, which may be a debug file or NULL. */
bool elf_is_go(const struct elf_file *elf);

/* Reads a section, with link-time addresses in its pointers, into a block that the caller frees. */
MUST_CHECK struct error *go_section_read(struct elf_file *elf, const struct elf_section *section,
					 uint8_t **bytes);

/* Fails if the tables are missing, damaged, or from before Go 1.18. */
MUST_CHECK struct error *go_module_find(struct elf_file *elf, struct go_module *module);
