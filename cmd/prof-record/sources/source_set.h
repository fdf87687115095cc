/* The sources of one recording: which the options call for, and the threads that they run on. */
#pragma once

#include "prof-record/sources/source.h"

struct source_set;

/* Attaches to the targets. The arguments must outlive the set. */
MUST_CHECK struct error *source_set_open(const struct record_options *options,
					 const struct targets *targets, struct queue *queue,
					 struct source_set **result);

/* Stops the sources if they still run, and lets go of the targets. */
void source_set_destroy(struct source_set *set);
DEFINE_AUTO(source_set);

MUST_CHECK struct error *source_set_start(struct source_set *set);

/* Whether a source has failed, or none has a target left to sample. */
bool source_set_is_done(const struct source_set *set);

/* Returns when all that the sources have seen is in the queue, with the first of their errors. */
MUST_CHECK struct error *source_set_stop(struct source_set *set);

/* The source that takes the samples. */
const struct observation_source *source_set_backend(const struct source_set *set);

void source_set_summarize(const struct source_set *set, const struct totals *totals);
