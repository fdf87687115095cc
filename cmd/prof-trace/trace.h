/* A timeline as trace-event JSON. */
#pragma once

#include "base/output.h"
#include "profile/timeline.h"

/* What the trace's time axis stands for, or NULL if it is real time. The caller frees the text. */
char *describe_axis(const struct timeline *timeline);

MUST_CHECK struct error *write_trace(const struct timeline *timeline, struct output *output);
