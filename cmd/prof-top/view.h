/* What prof-top prints: one ranking, or with --by-label one for each value of the label. */
#pragma once

#include "names.h"
#include "ranking.h"

struct top_section {
	const struct row *label; /* the samples that have one value; NULL without --by-label */
	struct ranking ranking;
};

struct top_view {
	const struct profile *profile;
	const struct top_options *options;
	struct function_names names;
	struct ranking labels;
	LIST_OF(struct top_section) sections; /* the dearest first; each has a row or more */
};

/* The set of enum profile_detail that the options need. */
unsigned top_view_detail(const struct top_options *options);

/* The arguments must outlive the view. */
void top_view_init(struct top_view *view, const struct profile *profile,
		   const struct top_options *options);
void top_view_deinit(struct top_view *view);
