/* The machine on which perf recorded, as far as its files can still be found and trusted. */
#pragma once

#include "description.h"
#include "elf/ranges.h"
#include "host/host.h"

/* Set the first two fields, and zero the rest. */
struct saved_host {
	const struct description *description;
	const char *sysroot; /* or NULL */
	struct host host;

	/* The rest is about its kernel. */
	char *symbols;	    /* the path of a list that fits the recorded kernel, or NULL */
	bool is_other_boot; /* the list may be from another boot, with other addresses */
	uint64_t shift;	    /* how much higher the kernel was loaded than the list says */
	struct buffer shifted_symbols;

	LIST_OF(struct kernel_place) places;
	struct range_map extents; /* to the index of the place */
	bool is_sealed;
	struct arena names;
};

/* Fills in `host`, once the description is complete. */
MUST_CHECK struct error *saved_host_init(struct saved_host *saved);
void saved_host_deinit(struct saved_host *saved);

/*
 * Where in ~/.debug perf record would keep its copy of a file that had samples. `name` is "elf",
 * "vdso" or "kallsyms". The caller frees the path.
 */
char *build_id_cache_path(const uint8_t *build_id, size_t size, const char *name);

/* Takes note of a record in which perf tells where the kernel or a module was loaded. */
void saved_kernel_add_mapping(struct saved_host *saved, const struct observed_mapping *mapping);

/* Takes the body of a PERF_RECORD_KSYMBOL, which names code that the kernel has generated. */
void saved_kernel_add_symbol(struct saved_host *saved, struct cursor body);

/* These two are as struct host has them. */
FILE *saved_kernel_open_symbols(struct host *host);
struct kernel_place saved_kernel_locate(struct host *host, uint64_t address);
