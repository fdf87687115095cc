/* Opens perf events on the targets, and describes what was there before them. */
#pragma once

#include "prof-record/host/targets.h"
#include "prof-record/sources/perf/drain.h"

/* Keeps the rings drained meanwhile. The error's code is EMFILE if descriptors have run out. */
MUST_CHECK struct error *perf_attach(struct perf_drain *drain, const struct targets *targets);
