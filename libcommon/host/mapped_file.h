/*
 * Finds the file behind a mapping. The target controls its paths and may have changed them since,
 * so no path is believed: a file counts only if it has the build id or the inode that was mapped.
 */
#pragma once

#include "observation/mapping.h"

/* `tid` is a thread that has, or had, the mapping. */
MUST_CHECK struct error *mapped_file_open(int32_t tid, const struct observed_mapping *mapping,
					  struct elf_file **result);

/* Whether the file's name leads to it, for the recorder and so for a symbolizer beside it. */
bool mapped_file_is_reachable(const struct elf_file *elf);

/*
 * An O_PATH descriptor of `path` as thread `tid` sees it, or with a `tid` of 0 as the recorder
 * does. No symbolic link is followed. Returns -1 and sets errno on failure.
 */
int open_in_root_of(int32_t tid, const char *path);
