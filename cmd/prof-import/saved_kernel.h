/* The kernel that was recorded: where its modules and BPF programs lay, and its list of symbols. */
#pragma once

#include "description.h"
#include "elf/ranges.h"
#include "host/host.h"

/* Set the first two fields, and zero the rest. */
struct saved_kernel {
	const struct description *description;
	const char *folder; /* that has the recording, with its closing slash; or NULL */

	char *symbols;	    /* the path of a list that fits the recorded kernel, or NULL */
	bool is_other_boot; /* the list may be from another boot, with other addresses */
	uint64_t shift;	    /* how much higher the kernel was loaded than the list says */
	struct buffer shifted_symbols;

	LIST_OF(struct kernel_place) places;
	struct range_map extents; /* to the index of the place */
	bool is_sealed;
	struct arena names;
};

void saved_kernel_deinit(struct saved_kernel *kernel);

/* Takes note of a record in which perf tells where the kernel or a module was loaded. */
void saved_kernel_add_mapping(struct saved_kernel *kernel, const struct observed_mapping *mapping);

/* Takes the body of a PERF_RECORD_KSYMBOL, which names code that the kernel has generated. */
void saved_kernel_add_symbol(struct saved_kernel *kernel, struct cursor body);

/* These two are as struct host has them. */
FILE *saved_kernel_open_symbols(struct saved_kernel *kernel);
struct kernel_place saved_kernel_locate(struct saved_kernel *kernel, uint64_t address);
