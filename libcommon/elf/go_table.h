/*
 * The pclntab, which the Go runtime needs for its own tracebacks and so survives stripping. It has
 * the names, lines, inlined calls and frame sizes of all Go functions.
 */
#pragma once

#include "elf/file.h"

/* Of the runtime's FuncFlag: it sets the stack pointer in ways that no table follows. */
enum { GO_FUNCTION_WRITES_SP = 1 << 1 };

/* Texts are valid as long as the file, and addresses are link-time ones. */
struct go_function {
	const char *name;
	uint64_t start;
	uint64_t size;	     /* with the padding before the next function */
	uint32_t start_line; /* 0 before Go 1.20 */
	unsigned flags;
	struct cursor record; /* private: the runtime's _func */
};

/* A call that was inlined. */
struct go_inlined_call {
	const char *name; /* of the function that was called */
	uint32_t start_line;
	uint64_t call_address; /* an instruction whose file and line are those of the call */
};

struct go_table;

/* Sets `result` to NULL if `elf`, which must outlive the table, is no Go binary. */
MUST_CHECK struct error *go_table_open(struct elf_file *elf, struct go_table **result);

void go_table_destroy(struct go_table *table);
DEFINE_AUTO(go_table);

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Sets how far the stack pointer at `address` is below where it was on entry to the function. */
bool go_function_sp_delta(const struct go_table *table, const struct go_function *function,
			  uint64_t address, int32_t *delta);

/* Sets the place in the source, which is in the innermost inlined function if there is one. */
bool go_function_line(const struct go_table *table, const struct go_function *function,
		      uint64_t address, const char **file, uint32_t *line);

/* Sets `call` to the innermost inlined call that holds `address`; its name is NULL if none does. */
MUST_CHECK struct error *go_function_inlined_call(const struct go_table *table,
						  const struct go_function *function,
						  uint64_t address, struct go_inlined_call *call);
