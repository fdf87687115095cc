/* Machine code, read a page at a time: a file's by link-time address, or a JIT's from memory. */
#pragma once

#include "arch/arch.h"
#include "base/table.h"
#include "elf/file.h"

enum { CODE_LOOKAHEAD = 16 };

/* Set `arch`, and `elf`, which must outlive it, or for generated code `read`. Zero the rest. */
struct code {
	const struct arch *arch;
	const struct elf_file *elf;
	/* Copies up to `size` bytes from a run-time address, and returns how many. */
	size_t (*read)(struct code *code, uint64_t address, uint8_t *bytes, size_t size);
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

/* Bytes that are no instruction give OPERATION_TRAP. */
struct instruction instruction_decode(struct code *code, uint64_t address);

/* Whether the bytes before `address` can be read as a call. */
bool instruction_follows_call(struct code *code, uint64_t address);
