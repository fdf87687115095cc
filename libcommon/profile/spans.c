#include "profile/spans.h"

#include <math.h>

/* Keeps every span, and its distance from the origin, within 64 bits. */
static int64_t length_of(uint64_t weight)
{
	return weight < MAX_TIME ? (int64_t)weight : MAX_TIME;
}

/*
 * Goes backwards, since a sample stands for time that has passed: one that settles a thread's
 * unsampled time fills the gaps before it, and must not delay what follows.
 */
struct span *spans_in_time(const struct timeline *timeline, const struct timeline_track *track)
{
	size_t count = track->samples.count;
	struct span *spans = memory_allocate(count, sizeof(*spans));
	uint64_t period = timeline->profile->header.period;

	for (size_t i = count; i-- > 0;) {
		const struct timeline_sample *sample = &track->samples.items[i];
		int64_t jitter = length_of(period ? period : sample->weight);
		bool touches_next = i + 1 < count && spans[i + 1].start - sample->time < jitter;

		spans[i].end = touches_next ? spans[i + 1].start : sample->time;
		spans[i].start = time_add(spans[i].end, -length_of(sample->weight));
	}
	return spans;
}

struct span *spans_end_to_end(const struct timeline_track *track, double scale)
{
	struct span *spans = memory_allocate(track->samples.count, sizeof(*spans));
	int64_t time = 0;

	for (size_t i = 0; i < track->samples.count; i++) {
		double length = fmin((double)track->samples.items[i].weight * scale, 0x1p62);

		spans[i].start = time;
		spans[i].end = time = time_add(time, length_of((uint64_t)length));
	}
	return spans;
}

int64_t spans_origin(const struct timeline *timeline)
{
	int64_t origin = 0;

	for (size_t i = 0; i < timeline->tracks.count; i++) {
		AUTO_FREE struct span *spans = spans_in_time(timeline, &timeline->tracks.items[i]);

		if (spans[0].start < origin)
			origin = spans[0].start;
	}
	return origin;
}

void add_scaled_time(struct buffer *json, uint64_t nanoseconds, unsigned decimals)
{
	uint64_t unit = 1;

	for (unsigned i = 0; i < decimals; i++)
		unit *= 10;
	buffer_add_digits(json, nanoseconds / unit, 10, 1);
	if (nanoseconds % unit == 0)
		return;
	buffer_add_byte(json, '.');
	buffer_add_digits(json, nanoseconds % unit, 10, decimals);
	while (json->bytes[json->size - 1] == '0')
		json->size--;
}
