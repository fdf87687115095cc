/* What prof-top prints: one ranking, or with --by-label one for each value of the label. */
#pragma once

#include "base/output.h"
#include "ranking.h"

/* The samples that have one value of the label. Without --by-label, one section has them all. */
struct top_section {
	struct stack_list stacks; /* a part of the view's */
	const char *value;	  /* NULL if they lack the label */
	struct cost cost;
};

struct top_view {
	const struct profile *profile;
	const struct top_options *options;
	const struct stack **stacks;
	LIST_OF(struct top_section) sections; /* the costliest first */
};

/* The set of enum profile_detail that the options need. */
unsigned top_view_detail(const struct top_options *options);

/* Shortens the names, if that is asked. The arguments must outlive the view. */
void top_view_init(struct top_view *view, struct profile *profile,
		   const struct top_options *options);
void top_view_deinit(struct top_view *view);

/* A label may have a million values, so each section is ranked only when its turn comes. */
void top_view_rank(const struct top_view *view, const struct top_section *section,
		   struct ranking *ranking);

/* Whether any function matches the expression of --callers, --source or --asm. */
bool top_view_has_match(const struct top_view *view);

/* These are in text.c and json.c. */
MUST_CHECK struct error *write_text(const struct top_view *view, struct output *output);
MUST_CHECK struct error *write_json(const struct top_view *view, struct output *output);
