/* Finding sections and loading their content, compressed or not. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "elf/access.h"

/* The first section of that name that has bytes in the file, or NULL. Finds .zdebug_ as .debug_. */
struct elf_section *elf_find_section(const struct elf_file *elf, const char *name);

/*
 * Sets `content` to the section's bytes, inflated if need be. They are kept as long as the file,
 * and a NUL byte follows them. A NULL section is empty.
 */
MUST_CHECK struct error *elf_section_load(struct elf_file *elf, struct elf_section *section,
					  struct cursor *content);

/*
 * Sets `piece` to `size` bytes of the section from `offset`, or fewer where it ends. A large
 * section is not loaded for that: the piece is then read into `storage`, replacing what was there.
 */
MUST_CHECK struct error *elf_section_read(struct elf_file *elf, struct elf_section *section,
					  uint64_t offset, uint64_t size, struct buffer *storage,
					  struct cursor *piece);

/* The file name in .gnu_debuglink, or NULL. `checksum` is set to that file's CRC-32. */
const char *elf_debuglink(struct elf_file *elf, uint32_t *checksum);
