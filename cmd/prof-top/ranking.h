/* A profile's costs, shared out among rows. */
#pragma once

#include "options.h"
#include "profile/costs.h"

struct rows {
	struct row **items;
	size_t count;
	size_t capacity;
};

/* What the grouping leaves out, or the profile does not know, is NULL or 0. */
struct subject {
	const char *function;
	const char *module;
	const char *file;
	uint32_t line;
	uint32_t start_line;
	const struct thread *thread;
	const char *thread_name;
	bool inlined; /* wherever it was seen */
};

struct row {
	struct subject subject;
	struct tally tally;
	bool selected;
	/* The parts of a selected function's cost. A call's self cost is where it ends a stack. */
	struct rows callers;
	struct rows callees;
	struct rows lines; /* by file, then by number */
};

struct ranking {
	const struct profile *profile;
	struct rows rows;
	struct row ***places; /* the row of each function of each location */
	struct table known;   /* every row, those within others too */
	struct arena arena;
};

/* `profile` must outlive the ranking. */
void ranking_init(struct ranking *ranking, const struct profile *profile, enum grouping grouping);
void ranking_deinit(struct ranking *ranking);

/* For a ranking by function: keeps the rows that match, and then breaks their cost down. */
void ranking_select(struct ranking *ranking, const struct pattern *pattern);
void ranking_add_calls(struct ranking *ranking);
void ranking_add_lines(struct ranking *ranking);

/* Puts the dearest first. Callers and callees always go by total. */
void ranking_sort(struct ranking *ranking, enum ordering ordering);

/* How many of `rows` are shown under `limit`, of which 0 is none. */
static inline size_t rows_within(const struct rows *rows, uint64_t limit)
{
	return limit && limit < rows->count ? limit : rows->count;
}
