/* Finds an address's FDE in .eh_frame, or in the .debug_frame of a binary or its debug file. */
#pragma once

#include "elf/file.h"
#include "elf/ranges.h"
#include "unwind/cfi_entry.h"

/* A larger section counts as absent, and so does one that cannot be read. */
enum { CFI_MAX_SECTION_SIZE = 128 << 20 };

/* A section, with either the linker's table of its FDEs or one that is made here. */
struct indexed_section {
	struct cfi_section section;
	bool loaded;
	struct cursor search_table;
	uint64_t search_base;
	struct range_map offsets;
};

/* Set `elf`, which must outlive it, and zero the rest. Each section is read when it is needed. */
struct cfi_index {
	struct elf_file *elf;
	struct indexed_section eh_frame;
	struct indexed_section debug_frame;
	struct indexed_section separate_debug_frame;
	struct elf_file *debug_file;
	uint8_t *header_block;
	uint8_t *eh_frame_block;
};

void cfi_index_deinit(struct cfi_index *index);

/* The FDE's instructions are valid as long as the index. */
bool cfi_index_find(struct cfi_index *index, uint64_t address, struct fde *fde);
