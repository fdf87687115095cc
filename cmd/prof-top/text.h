/* A ranking for people: a table, callers and callees, or annotated source. */
#pragma once

#include "base/output.h"
#include "ranking.h"

MUST_CHECK struct error *write_text(const struct ranking *ranking,
				    const struct top_options *options, struct output *output);
