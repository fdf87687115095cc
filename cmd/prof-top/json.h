/* A ranking for programs: one JSON array, with a row on each line. */
#pragma once

#include "base/output.h"
#include "ranking.h"

MUST_CHECK struct error *write_json(const struct ranking *ranking,
				    const struct top_options *options, struct output *output);
