#include "contents.h"

struct time_span sampled_span(const struct timeline *timeline)
{
	bool weighs_time = header_weighs_time(&timeline->profile->header);
	struct time_span span = { timeline->end, timeline->start };

	if (!timeline->timed)
		return (struct time_span){ 0 };
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct timeline_track *track = &timeline->tracks.items[i];
		const struct timeline_sample *first = track->samples.items;
		int64_t start = first->time;
		int64_t end = track->samples.items[track->samples.count - 1].time;

		if (weighs_time)
			start = first->weight < (uint64_t)(start - timeline->start) ?
					start - (int64_t)first->weight :
					timeline->start;
		span.start = MIN(start, span.start);
		span.end = MAX(end, span.end);
	}
	return span;
}
