#include "merged.h"

#include "base/clock.h"
#include "base/hash.h"

/* Between flushes, a reader has to hold samples back to put them in order. */
enum { FLUSH_INTERVAL = 250 * MILLISECOND, FLUSH_SAMPLES = 20000 };

void merged_deinit(struct merged *merged)
{
	stream_writer_destroy(merged->writer);
	catalog_deinit(&merged->texts);
	snapshot_check_deinit(&merged->snapshots);
}

static struct error *write_checked(struct merged *merged, struct event event)
{
	TRY(snapshot_check_add(&merged->snapshots, &event));
	return stream_write(merged->writer, &event);
}

void merged_describe(struct merged *merged, const struct header *header)
{
	struct header *own = &merged->header;
	const struct header other = catalog_header(&merged->texts, header);

	if (!own->unit)
		*own = other;
	if (own->recording_id != other.recording_id)
		own->recording_id = hash_number(own->recording_id, other.recording_id) | 1;
	if (own->period != other.period)
		own->rate = own->period = 0;
	/* A catalog holds each text once, so equal ones are the same. */
	own->clock = own->clock == other.clock ? own->clock : NULL;
	own->backend = own->backend == other.backend ? own->backend : NULL;
	own->host = own->host == other.host ? own->host : NULL;
	own->command = own->command == other.command ? own->command : NULL;
	own->attributes = own->attributes == other.attributes ? own->attributes : NULL;
}

struct error *merged_begin(struct merged *merged)
{
	merged->horizon = 0;
	return write_checked(merged, (struct event){ EVENT_BEGIN, .header = &merged->header });
}

static struct error *end_segment(struct merged *merged, bool partial)
{
	int64_t *time = merged->header.timed ? &merged->end_time : &merged->untimed_duration;
	const struct event end = { EVENT_END, .end = { *time, partial } };

	*time = 0;
	return stream_write(merged->writer, &end);
}

struct error *merged_admit(struct merged *merged, const struct header *header)
{
	struct header *own = &merged->header;
	AUTO(error) unlike = header_check_alike(own, header);

	if (unlike && merged->has_samples)
		return TAKE(unlike);
	merged->has_samples = true;
	if (!unlike && (own->mode || !header->mode) && (own->event || !header->event))
		return NULL;

	/* The header so far was that of an input without samples, or said less than this one. */
	TRY(end_segment(merged, false));
	if (unlike || !own->mode)
		own->mode = header->mode;
	if (unlike || !own->event)
		own->event = catalog_text(&merged->texts, header->event);
	own->unit = catalog_text(&merged->texts, header->unit);
	return merged_begin(merged);
}

struct error *merged_add(struct merged *merged, const struct sample *sample, bool timed)
{
	/* An input that goes back in time, as after cat(1), voids the horizon. */
	if (timed != merged->header.timed ||
	    (merged->horizon > 0 && sample->time < merged->horizon)) {
		TRY(end_segment(merged, false));
		merged->header.timed = timed;
		TRY(merged_begin(merged));
	}
	merged->unflushed++;
	if (sample->time > merged->horizon && (sample->time - merged->horizon >= FLUSH_INTERVAL ||
					       merged->unflushed >= FLUSH_SAMPLES)) {
		merged->horizon = sample->time;
		merged->unflushed = 0;
		TRY(stream_write(merged->writer,
				 &(struct event){ EVENT_FLUSH, .horizon = sample->time }));
	}
	return write_checked(merged, (struct event){ EVENT_SAMPLE, .sample = *sample });
}

struct error *merged_end(struct merged *merged)
{
	return end_segment(merged, merged->partial);
}
