/* The sources that the options of a recording call for. A zeroed set is empty. It must not move. */
#pragma once

#include "prof-record/sources/source.h"

enum { MAX_SOURCES = 2 };

struct source_set {
	struct observation_source *sources[MAX_SOURCES]; /* the first takes the samples */
	struct source_setup setups[MAX_SOURCES];
	size_t count;
};

/* Whether a launched command will be traced, and Yama lets only an ancestor do that. */
bool source_set_needs_ancestor(const struct record_options *options);

/* Attaches to the targets. */
MUST_CHECK struct error *source_set_open(struct source_set *set, struct source_setup setup);

/* Lets go of them. */
void source_set_deinit(struct source_set *set);

void source_set_summarize(const struct source_set *set, const struct totals *totals);
