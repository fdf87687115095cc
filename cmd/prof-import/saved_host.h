/* The machine on which perf recorded, as far as its files can still be found and trusted. */
#pragma once

#include "saved_kernel.h"

/* Set the fields after `host`, up to `recorded_until`, and zero the rest. */
struct saved_host {
	struct host host;
	const struct description *description;
	const char *sysroot;	/* or NULL */
	const char *folder;	/* that has the recording, with its closing slash; or NULL */
	int64_t recorded_until; /* since the epoch; 0 if unknown */

	struct saved_kernel kernel;
};

/* Fills in `host`, once the description is complete. */
MUST_CHECK struct error *saved_host_init(struct saved_host *saved);
void saved_host_deinit(struct saved_host *saved);
