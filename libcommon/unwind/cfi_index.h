/* Finds an address's FDE in .eh_frame, or in the .debug_frame of a binary or its debug file. */
#pragma once

#include "elf/file.h"
#include "unwind/cfi_entry.h"

/* A larger section counts as absent, and so does one that cannot be read. */
enum { CFI_MAX_SECTION_SIZE = 128 << 20 };

struct cfi_index;

/* Reads each section only when it is first needed. `elf` must outlive the index. */
struct cfi_index *cfi_index_create(struct elf_file *elf);
void cfi_index_destroy(struct cfi_index *index);
DEFINE_AUTO(cfi_index);

/* The FDE's instructions are valid as long as the index. */
bool cfi_index_find(struct cfi_index *index, uint64_t address, struct fde *fde);
