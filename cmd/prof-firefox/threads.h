/* The samples and markers of each thread. */
#pragma once

#include "profile/timeline.h"
#include "shared.h"

enum { MILLISECOND_DECIMALS = 6 };

/* How the samples of a timeline are placed on the viewer's axis. All are in nanoseconds. */
struct time_axis {
	int64_t origin;	  /* the time of the timeline that is 0 on the axis */
	int64_t end;	  /* on the axis */
	int64_t interval; /* the usual time between samples; above 0 */
	double scale;	  /* if samples have no times: how long one unit of weight is drawn */
};

struct time_axis time_axis_of(const struct timeline *timeline);

/* Writes the member "threads" of the profile. The names of markers are added to `shared`. */
MUST_CHECK struct error *write_threads(const struct timeline *timeline,
				       const struct time_axis *axis, struct shared_tables *shared,
				       struct output *output);
