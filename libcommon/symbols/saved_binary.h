/*
 * Copies, in the user's cache, of binaries that may be gone before their recording is symbolized.
 * A stream cannot add names to the frames that it has written already.
 */
#pragma once

#include "elf/file_search.h"

/* Copies the file, unless there is a copy. If that fails, a symbolizer reports the file missing. */
void saved_binary_store(const struct elf_file *elf);

/* Adds the path that a copy of the binary would have. */
void saved_binary_add_candidate(struct candidates *candidates,
				const struct binary_identity *identity);
