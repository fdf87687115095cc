/* Turns a timeline's samples, which are moments, into stretches of time for a viewer to draw. */
#pragma once

#include "profile/timeline.h"

/* In nanoseconds. The spans of a track never overlap. */
struct span {
	int64_t start;
	int64_t end;
};

/*
 * A span for each sample of `track`, as long as its weight, which must be time. Each ends at its
 * sample's time, or earlier if the next needs the room. A gap of less than a period is only the
 * jitter of sampling, and is closed by moving a span later. The caller frees the array.
 */
struct span *spans_in_time(const struct timeline *timeline, const struct timeline_track *track);

/* The same, but one after another from 0, with `scale` nanoseconds for each unit of weight. */
struct span *spans_end_to_end(const struct timeline_track *track, double scale);

/* What to subtract from all results of spans_in_time(), so that none is negative. It is often 0. */
int64_t spans_origin(const struct timeline *timeline);

/* Appends nanoseconds as a JSON number of a larger unit, which is 10^`decimals` of them. */
void add_scaled_time(struct buffer *json, uint64_t nanoseconds, unsigned decimals);
