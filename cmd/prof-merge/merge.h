/* Many inputs, one stream. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"

/* Writes the samples of all the inputs as one stream in time order. Unlike units are an error. */
MUST_CHECK struct error *merge_inputs(struct inputs *inputs, struct sink *sink);
