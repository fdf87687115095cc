/* The entries of .eh_frame and .debug_frame. Each is read alone, when an address needs it. */
#pragma once

#include "base/cursor.h"

struct cfi_section {
	struct cursor bytes;
	uint64_t address; /* link-time */
	bool is_debug_frame;
};

/* A frame description entry, with what it takes from its common information entry. */
struct fde {
	uint64_t start; /* of the code that it describes */
	uint64_t size;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	bool signal_frame;
	struct cursor initial_instructions;
	struct cursor instructions;
};

/* Returns false unless a sound FDE begins at `offset`. */
bool cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde);

/* Moves `offset` past the entry, of any kind, that begins there. Returns false if none does. */
bool cfi_skip_entry(const struct cfi_section *section, uint64_t *offset);

/* Reads a DW_EH_PE_ pointer. `address` is the link-time address of the cursor's start. */
uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address);
