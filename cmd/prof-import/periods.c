#include "periods.h"

enum { FORMAT_LOST = 1 << 4 }; /* newer than the headers of some systems that we build on */

void periods_deinit(struct periods *periods)
{
	dictionary_deinit(&periods->counts);
	free(periods->items);
}

bool event_has_counts(const struct recorded_event *event)
{
	return (event->layout.sample_type & PERF_SAMPLE_READ) &&
	       (event->layout.read_format & PERF_FORMAT_ID);
}

static void skip_times(struct cursor *body, uint64_t format)
{
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		cursor_u64(body);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		cursor_u64(body);
}

static void add_count(struct periods *periods, uint64_t id, int32_t tid, uint64_t count)
{
	struct recorded_event *event = description_find_event(periods->description, id);

	if (!event)
		return;
	uint64_t thread = event->attributes.inherit ? (uint32_t)tid : 0;
	uint64_t *latest = &DICTIONARY_AT(&periods->counts, id, thread)->number;

	/* A count that has fallen is that of a new thread with the same id. */
	uint64_t growth = count < *latest ? count : count - *latest;

	*latest = count;
	if (growth)
		*PUSH(periods) = (struct period){ event, growth };
}

/* The times precede the counts of a group, but follow that of a single event. */
static void read_counts(struct periods *periods, uint64_t format, const struct perf_record *sample)
{
	struct cursor body = sample->body;
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t members = is_group ? cursor_u64(&body) : 1;

	skip_times(&body, is_group ? format : 0);
	for (; members && !body.failed; members--) {
		uint64_t count = cursor_u64(&body);

		skip_times(&body, is_group ? 0 : format);
		uint64_t id = cursor_u64(&body);

		if (format & FORMAT_LOST)
			cursor_u64(&body);
		add_count(periods, id, sample->tid, count);
	}
}

void periods_read(struct periods *periods, struct recorded_event *event,
		  const struct perf_record *sample)
{
	uint64_t period = sample->period || event->attributes.freq ?
				  sample->period :
				  event->attributes.sample_period;

	periods->count = 0;
	if (event_has_counts(event))
		read_counts(periods, event->layout.read_format, sample);
	else
		*PUSH(periods) = (struct period){ event, MAX(period, 1) };
}
