/* The stream filter: every event passes in its order, and samples get named frames. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"
#include "frame_lookup.h"

/* Sets `totals` to those of the samples that were written. */
MUST_CHECK struct error *symbolize_stream(struct inputs *inputs, struct frame_lookup *lookup,
					  struct output *output, struct totals *totals);
