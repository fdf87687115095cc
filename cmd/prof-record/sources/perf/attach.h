/* Opens perf events on the targets, and describes what was there before them. */
#pragma once

#include "prof-record/host/targets.h"
#include "prof-record/sources/perf/records.h"

/* Keeps the rings emptied meanwhile. The error's code is EMFILE if descriptors have run out. */
MUST_CHECK struct error *perf_attach(struct perf_records *records,
				     const struct record_options *options,
				     const struct targets *targets);
