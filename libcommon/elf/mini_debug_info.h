/*
 * MiniDebugInfo: a small debug file that is packed with xz into the section .gnu_debugdata. Fedora
 * and its relatives keep there the functions that .dynsym lacks.
 */
#pragma once

#include "elf/file.h"

/* Sets `result` to that file, or to NULL if `elf` has none. */
MUST_CHECK struct error *mini_debug_info_open(struct elf_file *elf, struct elf_file **result);
