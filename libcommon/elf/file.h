/* Opens an ELF file, 32- or 64-bit and little-endian, on disk or in memory. */
#pragma once

#include "elf/access.h"
#include "elf/section.h"

/* Opens a regular file. Anything else is refused without being opened, so this never blocks. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **result);

/* Takes over `descriptor`, even on failure. It may be an O_PATH descriptor. */
MUST_CHECK struct error *elf_file_adopt(int descriptor, const char *name, struct elf_file **result);

/* Reads a copy of `bytes`, such as the vdso. */
MUST_CHECK struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
					      struct elf_file **result);

void elf_file_destroy(struct elf_file *elf);
DEFINE_AUTO(elf_file);

/* Gives the descriptor back. What has been loaded stays, and nothing more can be read. */
void elf_file_close(struct elf_file *elf);
