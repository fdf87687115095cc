/* The stubs of the procedure linkage table, which no symbol names. */
#pragma once

#include "elf/file.h"

struct plt_stub {
	uint64_t address;
	uint64_t size;
	const char *target; /* the function that it calls, valid as long as the file; or NULL */
	uint64_t resolver;  /* without a target: the address of the indirect function it calls */
};

struct plt_stubs {
	struct plt_stub *items; /* the caller frees it */
	size_t count;
	size_t capacity;
};

/* Appends the stubs whose target is known. Only files for x86-64 and AArch64 have any. */
MUST_CHECK struct error *plt_find_stubs(struct elf_file *elf, struct plt_stubs *stubs);
