/* A file of code that targets have mapped: how to unwind through it, and name its frames. */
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
	bool has_no_runtime;			 /* it has been looked into for one */
	const struct runtime_kind *runtime_kind; /* that it was found to hold */
	struct runtime_image image; /* kept for its index of symbols, which forks share */
	struct go_layout go_layout; /* its `minor` is 0 unless that has been found */

	/* Kept by the set that it is in. */
	bool was_idle;
	size_t users;
};

/* `flags` is MODULE_MAIN or 0. */
struct binary *binary_create(struct host *host, const struct observation *mapping, unsigned flags);
void binary_destroy(struct binary *binary);

/* Looks for the file through a thread that has it mapped, unless there is a file or a failure. */
void binary_open(struct binary *binary, int32_t tid);

/* The function at a link-time address, by the file's symbol table; or NULL. The caller frees it. */
char *binary_function_name(struct binary *binary, uint64_t address);

/* Sets the table and the address of `place` for a byte of the file. It must have been opened. */
void binary_locate(const struct binary *binary, uint64_t file_offset, struct code_place *place);

/* The frame for a place that binary_locate() gave. */
const struct frame *binary_frame(struct binary *binary, const struct walked_frame *walked,
				 struct catalog *catalog);

/* Drops the sites, and all that came from the catalog. */
void binary_forget(struct binary *binary);

/* If the file has been deleted or replaced meanwhile, its frames have names from now on. */
void binary_review(struct binary *binary);
