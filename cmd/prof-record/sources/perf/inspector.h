/*
 * A thread between the rings and the queue, for what must be read from the live target soon and
 * would hold up the draining: the stacks of threads that have blocked, the rest of a deep stack,
 * and the frames of an interpreter.
 */
#pragma once

#include "observation/queue.h"
#include "prof-record/sources/perf/attributes.h"

struct inspector;

/* It passes what it is given on to `lane`, and adds to it. The arguments must outlive it. */
MUST_CHECK struct error *inspector_create(const struct record_options *options,
					  const struct perf_plan *plan, struct lane *lane,
					  struct inspector **result);
void inspector_destroy(struct inspector *inspector);

/* Where the records of the rings go in. */
struct lane *inspector_lane(const struct inspector *inspector);

MUST_CHECK struct error *inspector_start(struct inspector *inspector);

/* Follows a successful start. Returns when all has been passed on. */
void inspector_finish(struct inspector *inspector);

void inspector_summarize(const struct inspector *inspector);
