/* What the parts of the ELF loader share. Not for use outside this folder. */
#pragma once

#include "elf/file.h"

/* Fills in a file of which only the name, the size and the source of bytes are set. */
MUST_CHECK struct error *elf_read_headers(struct elf_file *elf);

/* Allocates `size` bytes, unset, and a NUL after them. */
MUST_CHECK struct error *elf_allocate_block(const struct elf_file *elf, uint64_t size,
					    uint8_t **block);
