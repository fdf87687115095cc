/* Finds the files to push, and removes them or sets them aside afterwards. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"
#include "options.h"

/*
 * Pushes the operands, and for a folder the finished recordings in it. Each input's own trouble is
 * reported as it occurs, and the error only sums it up. With --follow this does not return.
 * The paths that were pushed are written to `list`, unless that is NULL.
 */
MUST_CHECK struct error *push_inputs(struct clickhouse *client, const struct push_options *options,
				     struct inputs *inputs, struct output *list);
