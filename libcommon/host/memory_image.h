/*
 * The last resort for a file that cannot be opened, such as a library that an upgrade has replaced:
 * the parts that a process has mapped. They hold the build id and .eh_frame, but no symbol table.
 */
#pragma once

#include "elf/file.h"
#include "observation/observation.h"

/* `tid` is a thread that still has the mapping. */
MUST_CHECK struct error *memory_image_open(int32_t tid, const struct observed_mapping *mapping,
					   const char *name, struct elf_file **result);
