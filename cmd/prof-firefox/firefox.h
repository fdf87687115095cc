/* A timeline in the Firefox Profiler's processed format. */
#pragma once

#include "base/output.h"
#include "profile/timeline.h"

MUST_CHECK struct error *write_firefox(const struct timeline *timeline, struct output *output);
