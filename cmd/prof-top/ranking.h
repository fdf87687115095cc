/* The costs of some of a profile's stacks, shared out among rows. */
#pragma once

#include "base/dictionary.h"
#include "options.h"
#include "profile/costs.h"

struct rows {
	struct row **items;
	size_t count;
	size_t capacity;
};

struct stack_list {
	const struct stack **items;
	size_t count;
};

/* What a row stands for. What the grouping leaves out, or the profile lacks, is NULL or 0. */
struct subject {
	const struct function *function;
	const char *module;
	const char *file;
	uint32_t line;
	uint32_t start_line;
	bool inlined; /* wherever it was seen */
	/* For a row of whole stacks: what the table calls it, and the text that they share. */
	const char *name;
	const char *value;
	const char *cause; /* of time without a waker */
	const struct thread *thread;
};

struct row {
	struct subject subject;
	struct tally tally;
	size_t process_count;		       /* of a row for a program */
	const struct profile_process *process; /* one of those */
	bool selected;
	/* The parts of a selected function's cost. A call's self cost is where it ends a stack. */
	struct rows callers;
	struct rows callees;
	struct rows lines; /* by file, then by number */
};

struct ranking {
	const struct profile *profile;
	struct row_key key;
	const struct stack_list *stacks;
	struct rows rows;
	struct table places;  /* the row of each function of a location, by the location's index */
	struct rows all_rows; /* those within others, and those not selected, too */
	struct dictionary known; /* the same, by list and subject */
	struct table processes;	 /* that have been counted */
	struct catalog texts;
};

/* `profile` and `stacks` must outlive the ranking. */
void ranking_init(struct ranking *ranking, const struct profile *profile,
		  const struct stack_list *stacks, struct row_key key);
void ranking_deinit(struct ranking *ranking);

/* Keeps, and marks as selected, the rows for which `is_wanted` returns true. */
void ranking_select(struct ranking *ranking,
		    bool (*is_wanted)(const struct subject *subject, const void *context),
		    const void *context);

enum breakdown { INTO_CALLS, INTO_LINES };

/* For a ranking by function: breaks the cost of each selected row down. */
void ranking_break_down(struct ranking *ranking, enum breakdown breakdown);

/* Puts the costliest first. Callers and callees always go by total. */
void ranking_sort(struct ranking *ranking, enum ordering ordering);

/* What is unknown comes last. */
static inline int compare_texts(const char *first, const char *second)
{
	return first && second ? strcmp(first, second) : !first - !second;
}

/* How many of `rows` are shown under `limit`, of which 0 is none. */
static inline size_t rows_within(const struct rows *rows, uint64_t limit)
{
	return limit && limit < rows->count ? limit : rows->count;
}
