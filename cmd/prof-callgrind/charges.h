/*
 * What each site costs by itself, and what each of its calls costs.
 *
 * Readers take a routine's inclusive cost to be the sum of the calls to it. So only a stack's first
 * call of a routine is charged, and the calls by which it recurs are free.
 */
#pragma once

#include "columns.h"
#include "profile/costs.h"
#include "sites.h"

/* What one column of threads has spent on one thing at one site. */
struct site_charge {
	const struct source_site *site;
	const struct routine *callee; /* NULL for the site's own cost */
	struct cost cost;
	uint64_t calls; /* the samples in which the call was seen, charged or not */
	uint32_t column;
};

/*
 * The charges of some consecutive routines, sorted by routine, then by site, then by callee, with
 * the site's own cost first. Those of all the routines could take several times the memory of the
 * profile. A zeroed one is before the first routine.
 */
struct charges {
	struct site_charge *items;
	size_t count;
	size_t capacity;
	size_t first_routine;
	size_t routine_count;
};

/* Moves on to the next routines. Returns false if there are none. */
bool charges_next(struct charges *charges, const struct profile *profile, const struct sites *sites,
		  const struct columns *columns);
void charges_deinit(struct charges *charges);
