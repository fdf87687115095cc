/*
 * What each site of a profile's code costs by itself, and what each of its calls costs.
 *
 * Readers take a function's inclusive cost to be the sum of the calls to it. So only a stack's
 * first call of a function is charged, and the calls by which it recurs are free.
 *
 * Functions are numbered by their index plus 1. Number 0 stands for [all], which calls every root.
 */
#pragma once

#include "columns.h"
#include "profile/costs.h"

/* One function's part in a location. */
struct source_site {
	const char *file; /* nearly always the function's */
	uint64_t address;
	uint32_t line;
	uint32_t function;
};

enum { KEY_CALLEE, KEY_SITE, KEY_FUNCTION, KEY_COUNT };

/* What one column of threads has spent on one thing at one site. */
struct site_charge {
	uint32_t keys[KEY_COUNT]; /* the callee is 0 for the site's own cost */
	uint32_t column;
	struct cost cost;
	uint64_t calls; /* the samples in which the call was seen, charged or not */
};

struct charges {
	const struct profile *profile;
	const struct columns *columns;
	LIST_OF(struct source_site) sites; /* the first is that of [all] */
	size_t *first_sites;		   /* by a location's index; its innermost comes first */
	uint64_t *starts;		   /* the address of each function, or 0 */

	/*
	 * The charges of some consecutive functions, sorted by function, site and callee. Those of
	 * all the functions could take several times the memory of the profile.
	 */
	LIST_OF(struct site_charge) batch;
	size_t first_function;
	size_t function_count;
};

void charges_init(struct charges *charges, const struct profile *profile,
		  const struct columns *columns);
void charges_deinit(struct charges *charges);

/* Moves on to the next batch. Returns false if there is none. */
bool charges_next(struct charges *charges);
