/* The folder ~/.debug, where perf record keeps a copy of each file that had samples. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where the copy would be. `name` is "elf", "vdso" or "kallsyms". The caller frees the path. */
char *build_id_cache_path(const uint8_t *build_id, size_t size, const char *name);
