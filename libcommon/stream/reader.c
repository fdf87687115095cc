/* Turns the records of one segment into events. */
#include "stream/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "stream/block_reader.h"
#include "stream/runs.h"
#include "stream/skippable.h"

enum stage { BEFORE_HEADER, IN_BODY, CUT_SHORT, AFTER_END };

struct stream_reader {
	struct reader reader;
	struct block_reader blocks;
	struct definitions definitions;
	struct run_decoder runs;
	struct skippable_decoder skippable;
	struct record_observer *observer;
	struct buffer description;
	enum stage stage;
	int64_t horizon;
};

/* `event` is what came of the record. */
static const char *type_name(uint8_t type, const struct event *event)
{
	static const char *const names[] = { NULL,	"HEADER",  "STRING", "MODULE",
					     "FRAME",	"SYMBOLS", "THREAD", "LABELS",
					     "SAMPLES", "FLUSH",   "END" };

	if (event->type == EVENT_PROCESS)
		return "PROCESS";
	if (event->type == EVENT_RECORDING_END)
		return "STOP";
	return type < COUNT_OF(names) ? names[type] : NULL;
}

static struct error *read_flush(struct stream_reader *reader, struct fields *fields)
{
	int64_t horizon = (int64_t)field_uint(fields, "horizon", MAX_TIME);

	if (horizon < reader->horizon)
		field_reject(fields, "horizon");
	reader->horizon = horizon;
	return fields_finish(fields);
}

static struct error *read_end(struct stream_reader *reader, struct fields *fields,
			      struct segment_end *end)
{
	struct totals totals;

	end->time = (int64_t)field_uint(fields, "duration", MAX_TIME);
	end->partial = field_uint(fields, "partial", 1);
	totals.samples = field_uint(fields, "samples", UINT64_MAX);
	totals.weight = field_uint(fields, "weight", UINT64_MAX);
	totals.truncated = field_uint(fields, "truncated", UINT64_MAX);
	totals.stitched = field_uint(fields, "stitched", UINT64_MAX);
	totals.lost = field_uint(fields, "lost", UINT64_MAX);
	totals.estimated = field_uint(fields, "estimated", UINT64_MAX);
	TRY(fields_finish(fields));
	if (memcmp(&totals, &reader->runs.totals, sizeof(totals)) != 0)
		return error_create("its totals are not those of the segment's samples");
	return NULL;
}

/* Leaves `event` as it was if none comes of the record directly. */
static struct error *decode(struct stream_reader *reader, uint8_t type, struct fields *fields,
			    struct event *event)
{
	if ((type == RECORD_HEADER) != (reader->stage == BEFORE_HEADER))
		return error_create("a segment has one header, as its first record");
	switch (type) {
	case RECORD_SAMPLES:
		definitions_commit_frame(&reader->definitions);
		return run_decoder_read(&reader->runs, &reader->definitions, fields);
	case RECORD_HEADER:
		*event = (struct event){ EVENT_BEGIN, .header = &reader->definitions.header };
		reader->stage = IN_BODY;
		break;
	case RECORD_FLUSH:
		TRY(read_flush(reader, fields));
		if (reader->horizon > 0)
			*event = (struct event){ EVENT_FLUSH, .horizon = reader->horizon };
		return NULL;
	case RECORD_END:
		event->type = EVENT_END;
		reader->stage = AFTER_END;
		return read_end(reader, fields, &event->end);
	default:
		break;
	}
	if (type < FIRST_SKIPPABLE_RECORD)
		return definitions_read(&reader->definitions, type, fields);
	skippable_decode(&reader->skippable, type, fields, event);
	return NULL;
}

/* A segment without its header holds no samples, but it too must begin in order to end partial. */
static void meet_cut(struct stream_reader *reader, struct event *event)
{
	if (reader->stage == BEFORE_HEADER) {
		reader->definitions.header.unit = UNIT_NANOSECONDS;
		*event = (struct event){ EVENT_BEGIN, .header = &reader->definitions.header };
		reader->stage = CUT_SHORT;
		return;
	}
	int64_t latest = reader->runs.latest_time;
	event->type = EVENT_END;
	event->end =
		(struct segment_end){ latest > reader->horizon ? latest : reader->horizon, true };
	reader->stage = AFTER_END;
}

static struct error *show(struct stream_reader *reader, const struct record *record,
			  const struct event *event)
{
	bool has_checksum = record->type == RECORD_FLUSH || record->type == RECORD_END;
	const struct record_view view = {
		.offset = record->offset,
		.type = record->type,
		.type_name = type_name(record->type, event),
		.size = cursor_left(&record->payload) + (has_checksum ? CHECKSUM_SIZE : 0),
		.fields = buffer_text(&reader->description),
	};

	reader->description.size = 0;
	return reader->observer->observe(reader->observer, &view);
}

static struct error *read_record(struct stream_reader *reader, struct event *event)
{
	struct record record = { 0 };

	if (reader->stage != CUT_SHORT)
		TRY(block_reader_next(&reader->blocks, &record));
	if (record.type == 0) {
		meet_cut(reader, event);
		return NULL;
	}
	if (record.type > RECORD_END && record.type < FIRST_SKIPPABLE_RECORD)
		return error_advise(error_create("the record at offset %" PRIu64
						 " has the unknown, required type %u",
						 record.offset, record.type),
				    "Use a newer profpipe.");

	struct fields fields = { record.payload, NULL,
				 reader->observer ? &reader->description : NULL };
	struct error *error = decode(reader, record.type, &fields, event);
	if (error)
		return block_reader_blame(&reader->blocks, record.offset,
					  error_wrap(error, "bad record of type %u", record.type));
	return reader->observer ? show(reader, &record, event) : NULL;
}

static struct error *next_event(struct reader *base, struct event *event)
{
	struct stream_reader *reader = CONTAINER_OF(base, struct stream_reader, reader);

	event->type = EVENT_DONE;
	while (event->type == EVENT_DONE && reader->stage != AFTER_END) {
		if (run_decoder_next(&reader->runs, &event->sample))
			event->type = EVENT_SAMPLE;
		else
			TRY(read_record(reader, event));
	}
	return NULL;
}

static void destroy(struct reader *base)
{
	struct stream_reader *reader = CONTAINER_OF(base, struct stream_reader, reader);

	definitions_deinit(&reader->definitions);
	run_decoder_deinit(&reader->runs);
	skippable_decoder_deinit(&reader->skippable);
	buffer_deinit(&reader->description);
	free(reader);
}

struct reader *stream_reader_create(struct source *source, struct record_observer *observer)
{
	struct stream_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->reader = (struct reader){ next_event, destroy };
	reader->blocks.source = source;
	reader->observer = observer;
	return &reader->reader;
}
