/*
 * The kernel's functions, by address. The kernel takes tens of milliseconds to print them all, so
 * those of its image are kept in the user's cache until the next boot. A zeroed list is empty.
 */
#pragma once

#include "elf/ranges.h"
#include "host/host.h"

struct kallsyms {
	struct range_map functions; /* to the offset of the name */
	struct buffer names;	    /* each as the rest of its line */
	uint64_t sched_text[2];	    /* where the section of that name begins and ends */
	bool lacks_modules;	    /* it came from the cache */
};

/* Leaves the list empty, ready for use. */
void kallsyms_deinit(struct kallsyms *list);

/* Fills an empty list. It stays empty if the addresses are hidden. */
void kallsyms_load(struct kallsyms *list, struct host *host, bool needs_modules);

/* The rest of the line of the function that holds `address`: its name, and perhaps a module. */
const char *kallsyms_find(const struct kallsyms *list, uint64_t address);

/* Whether such a line, which may be NULL, is of a function of the kernel's image. */
static inline bool kallsyms_is_of_image(const char *line)
{
	return line && line[strcspn(line, "\t\n")] == '\n';
}
