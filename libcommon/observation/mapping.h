/* What the path of a mapping says about the memory behind it. */
#pragma once

#include "elf/file.h"
#include "observation/observation.h"

#define VDSO_PATH "[vdso]"

/* Whether the mapping is of a file or of the vdso, rather than of memory that the target fills. */
bool mapping_has_file(const struct observed_mapping *mapping);

/* Whether its file was made by memfd_create(2). */
bool mapping_is_memory_file(const struct observed_mapping *mapping);

/* The mapping's path without the kernel's note that it was deleted. The caller frees it. */
char *mapping_plain_path(const struct observed_mapping *mapping);

/* Opens this process's own vdso, which is that of every 64-bit process under this kernel. */
MUST_CHECK struct error *mapping_open_vdso(const struct observed_mapping *mapping,
					   struct elf_file **result);

/* Whether the file has been written to since it was opened. */
bool mapped_file_has_changed(const struct elf_file *elf);
