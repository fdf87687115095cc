/* A module's machine code by link-time address, read from its file a page at a time. */
#pragma once

#include "base/table.h"
#include "elf/file.h"

enum { CODE_LOOKAHEAD = 16 };

/* Set `elf`, which must outlive it, and zero the rest. */
struct code {
	const struct elf_file *elf;
	struct table pages;
};

/* Frees the pages that were read. The code can still be used. */
void code_deinit(struct code *code);

/*
 * A cursor from `address` on, with at least CODE_LOOKAHEAD bytes unless the code ends first. It is
 * empty outside executable segments, and valid until code_deinit().
 */
struct cursor code_at(struct code *code, uint64_t address);

/* How many bytes are held. */
size_t code_size(const struct code *code);
