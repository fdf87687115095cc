/* A profile's code as callgrind sees it: routines, each with one object and one file, and sites. */
#pragma once

#include "profile/profile.h"

/* Functions of one name are different routines if they are written in different files. */
struct routine {
	size_t index;
	const char *name;
	const char *object; /* or NULL */
	const char *file;   /* or NULL */
	uint64_t address;   /* of its start, or 0 */
	uint32_t line;
};

/* One function's part in a location. */
struct source_site {
	const struct routine *routine;
	const char *file; /* nearly always the routine's */
	uint64_t address;
	uint32_t line;
	uint32_t routine_index; /* spares a walk over many sites the look at each routine */
};

/* Equal texts in here are equal pointers. */
struct sites {
	struct source_site *items; /* the first is in a routine that calls every root */
	size_t count;
	size_t *firsts; /* by a location's index: where its sites begin, innermost first */
	size_t routine_count;
	struct arena arena;
};

void sites_init(struct sites *sites, const struct profile *profile);
void sites_deinit(struct sites *sites);
