/* Finds the separate debug file of a binary on this machine, in the places where gdb looks. */
#pragma once

#include "elf/file_search.h"

/* `search` wants the binary as it was recorded. `binary` is that file, or NULL if it is gone. */
void debug_file_search(struct file_search *search, struct elf_file *binary);

/*
 * For those who only unwind: the debug file of `binary`, or else its MiniDebugInfo, or NULL. The
 * caller destroys it. It is looked for under `binary->root` first.
 */
struct elf_file *debug_file_open(struct elf_file *binary);
