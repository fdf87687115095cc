/* The files of code that targets have mapped: how to unwind through them, and name their frames. */
#pragma once

#include "elf/symbol_table.h"
#include "host/host.h"
#include "stream/catalog.h"
#include "unwind/walk.h"

struct binary {
	struct host *host;
	struct observation *origin; /* the MAPPING that brought it */
	/* Once binary_open() has been called, there is either a file or a failure. */
	struct elf_file *elf;
	struct error *failure;
	struct site_table *sites;     /* NULL unless the file is for this machine */
	struct symbol_table *symbols; /* only if names have to go into the stream */
	const struct module *module;  /* NULL until a frame needs it */

	unsigned flags;				 /* of its module */
	bool needs_symbolizer;			 /* it has given frames that have only an address */
	bool has_no_runtime;			 /* it has been searched for one in vain */
	const struct runtime_kind *runtime_kind; /* the runtime in it, once found */
	struct runtime_image image; /* kept for its index of symbols, which forks share */
	struct go_layout go_layout; /* its `minor` is 0 unless that has been found */
	size_t users;		    /* the regions that map it */
	bool was_idle;		    /* it had none when the set was last pruned */
};

/* Holds each binary once. Set `host`, and zero the rest. */
struct binary_set {
	struct host *host;
	struct table current;	      /* by the identity of the file */
	LIST_OF(struct binary *) all; /* also those whose file has changed since */
};

void binary_set_deinit(struct binary_set *set);

/* The binary of a MAPPING that has a file. `flags` is MODULE_MAIN or 0. */
struct binary *binary_set_find(struct binary_set *set, const struct observation *mapping,
			       unsigned flags);

/*
 * Destroys the binaries that have had no user since the last call. Returns how many bytes
 * binary_set_forget() would free.
 */
size_t binary_set_prune(struct binary_set *set);

/* Drops the unwinding rules that have been cached, and all that came from the catalog. */
void binary_set_forget(struct binary_set *set);

/* Looks for the file through a thread that has it mapped, unless there is a file or a failure. */
void binary_open(struct binary *binary, int32_t tid);

/* Sets the table and the address of `place` for a byte of the file. It must have been opened. */
void binary_locate(const struct binary *binary, uint64_t file_offset, struct code_place *place);

/* The frame for a place whose owner is a binary. */
const struct frame *binary_frame(const struct walked_frame *walked, struct catalog *catalog);

/* The frame's function, by the symbol table of its binary; or NULL. The caller frees it. */
char *binary_function_name(const struct walked_frame *walked);
