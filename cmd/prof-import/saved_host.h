/* The machine on which perf recorded, as far as its files can still be found and trusted. */
#pragma once

#include "description.h"
#include "host/host.h"

/* Set the fields after `host`, up to `recorded_until`, and zero the rest. */
struct saved_host {
	struct host host;
	const struct description *description;
	const char *sysroot;	/* or NULL */
	int64_t recorded_until; /* since the epoch; 0 if unknown */

	char *kernel_symbols;  /* the path of a list that fits the recorded kernel, or NULL */
	uint64_t kernel_shift; /* how much higher that kernel was loaded than the list says */
	uint64_t kernel_start;
	uint64_t kernel_end;
};

/* Fills in `host`, once the description is complete. */
MUST_CHECK struct error *saved_host_init(struct saved_host *saved);
void saved_host_deinit(struct saved_host *saved);

/* Takes note of the record in which perf tells where the kernel was loaded. */
void saved_host_map_kernel(struct saved_host *saved, const struct observed_mapping *mapping);

/* A recorded address in the kernel, as that list would have it. */
uint64_t saved_host_kernel_address(const struct saved_host *saved, uint64_t address);
