/* Turns the records of one segment into events. */
#include "stream/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "stream/block_reader.h"
#include "stream/definitions.h"

/* Where a thread's latest sample left it. Ids, not frames: a SYMBOLS record may replace those. */
struct thread_position {
	uint32_t *stack;
	size_t depth;
	size_t capacity;
	size_t deepest;
	int64_t time;
};

/* What differs between the samples of a run. */
struct run_entry {
	int64_t time;
	uint64_t count;
	uint64_t weight;
};

struct stream_reader {
	struct reader reader;
	struct block_reader blocks;
	struct definitions definitions;
	enum { BEFORE_HEADER, IN_BODY, CUT_SHORT, AFTER_END } stage;
	int64_t horizon;
	int64_t latest_time; /* of any sample */
	struct totals totals;
	LIST_OF(struct thread_position) threads; /* by thread id, less one */
	size_t stack_entries;			 /* towards MAX_STACK_ENTRIES */

	/* The latest SAMPLES record. It is checked whole before any of its samples is yielded. */
	struct sample run;
	LIST_OF(const struct frame *) frames;
	LIST_OF(struct run_entry) entries;
	size_t next_entry;

	struct buffer texts[2]; /* of the latest PROCESS or STOP */
	struct output *listing;
	struct buffer description;
};

static struct error *read_stack(struct stream_reader *reader, struct thread_position *position,
				struct fields *fields)
{
	const struct definition_list *defined = &reader->definitions.frames;
	size_t kept = position->depth - field_uint(fields, "left", position->depth);
	size_t depth = kept + field_uint(fields, "entered", MAX_STACK_DEPTH - kept);

	if (depth > position->deepest) {
		reader->stack_entries += depth - position->deepest;
		if (reader->stack_entries > MAX_STACK_ENTRIES)
			return error_create(
				"the segment's stacks pass the limit of %d frames in all",
				MAX_STACK_ENTRIES);
		position->deepest = depth;
		RESERVE(position->stack, position->capacity, depth);
		RESERVE(reader->frames.items, reader->frames.capacity, depth);
	}
	if (depth > kept)
		field_ids(fields, "frame", defined->count, position->stack + kept, depth - kept);
	if (fields->bad_field)
		return fields_finish(fields);
	for (size_t i = 0; i < depth; i++)
		reader->frames.items[i] = defined->items[position->stack[i] - 1];
	reader->run.frames = reader->frames.items;
	reader->run.depth = position->depth = depth;
	return NULL;
}

static struct run_entry read_entry(const struct header *header, uint64_t flags, int64_t last_time,
				   struct fields *fields)
{
	struct run_entry entry = { .count = 1 };
	int64_t step = field_sint(fields, "step", header->timed ? INT64_MAX : 0);

	if (__builtin_add_overflow(last_time, step, &entry.time) || entry.time > MAX_TIME ||
	    entry.time < -MAX_TIME)
		field_reject(fields, "step");
	if (flags & RUN_HAS_COUNTS)
		entry.count = field_uint(fields, "count", UINT64_MAX);
	if (flags & RUN_HAS_WEIGHTS)
		entry.weight = field_uint(fields, "weight", UINT64_MAX);
	else if (__builtin_mul_overflow(entry.count, header->period, &entry.weight))
		field_reject(fields, "count");
	return entry;
}

static struct error *read_samples(struct stream_reader *reader, struct fields *fields)
{
	struct definitions *definitions = &reader->definitions;
	struct sample *run = &reader->run;
	uint32_t thread = field_id(fields, "thread", definitions->threads.count);

	if (thread == 0)
		return fields_finish(fields);
	while (reader->threads.count < thread)
		*PUSH(&reader->threads) = (struct thread_position){ 0 };
	struct thread_position *position = &reader->threads.items[thread - 1];

	run->thread = definitions->threads.items[thread - 1];
	run->state = (enum thread_state)field_uint(fields, "state", STATE_BLOCKED);
	uint64_t flags = field_uint(fields, "flags", RUN_FLAGS);
	run->flags = flags & SAMPLE_FLAGS;
	run->syscall = field_optional(fields, "syscall", &definitions->strings);
	run->labels = field_optional(fields, "labels", &definitions->labels);
	definitions_commit_frame(definitions);
	TRY(read_stack(reader, position, fields));

	reader->entries.count = reader->next_entry = 0;
	do {
		struct run_entry entry =
			read_entry(&definitions->header, flags, position->time, fields);

		*PUSH(&reader->entries) = entry;
		position->time = entry.time;
		reader->latest_time = MAX(reader->latest_time, entry.time);
		run->count = entry.count;
		run->weight = entry.weight;
		if (!totals_add(&reader->totals, run))
			return totals_overflow();
	} while (cursor_left(&fields->cursor) > 0);
	return fields_finish(fields);
}

static struct error *read_flush(struct stream_reader *reader, struct fields *fields,
				struct event *event)
{
	int64_t horizon = (int64_t)field_uint(fields, "horizon", MAX_TIME);

	if (horizon < reader->horizon)
		field_reject(fields, "horizon");
	reader->horizon = horizon;
	if (horizon > 0)
		*event = (struct event){ EVENT_FLUSH, .horizon = horizon };
	return fields_finish(fields);
}

static struct error *read_end(struct stream_reader *reader, struct fields *fields,
			      struct event *event)
{
	struct totals totals;

	reader->stage = AFTER_END;
	event->type = EVENT_END;
	event->end.time = (int64_t)field_uint(fields, "duration", MAX_TIME);
	event->end.partial = field_uint(fields, "partial", 1);
	totals.samples = field_uint(fields, "samples", UINT64_MAX);
	totals.weight = field_uint(fields, "weight", UINT64_MAX);
	totals.truncated = field_uint(fields, "truncated", UINT64_MAX);
	totals.stitched = field_uint(fields, "stitched", UINT64_MAX);
	totals.lost = field_uint(fields, "lost", UINT64_MAX);
	totals.estimated = field_uint(fields, "estimated", UINT64_MAX);
	TRY(fields_finish(fields));
	if (memcmp(&totals, &reader->totals, sizeof(totals)) != 0)
		return error_create("its totals are not those of the segment's samples");
	return NULL;
}

static const char *read_text(struct fields *fields, const char *name, struct buffer *storage)
{
	struct cursor text = field_text(fields, name, field_take(fields, name, MAX_TEXT_SIZE));

	storage->size = 0;
	buffer_add(storage, text.next, cursor_left(&text));
	return storage->size ? buffer_text(storage) : NULL;
}

static struct process_status read_status(struct fields *fields)
{
	struct process_status status;

	status.kind = (enum exit_kind)field_uint(fields, "ended", EXIT_KIND_SIGNAL);
	status.number = (uint8_t)field_uint(fields, "status", UINT8_MAX);
	return status;
}

static void read_process(struct stream_reader *reader, struct fields *fields,
			 struct process_info *process)
{
	process->recording_id = field_recording_id(fields);
	process->pid = field_task_id(fields, "pid");
	process->parent = field_task_id(fields, "parent");
	process->start = field_sint(fields, "start", MAX_TIME);
	process->end = field_sint(fields, "end", MAX_TIME);
	process->status = read_status(fields);
	process->program = read_text(fields, "program", &reader->texts[0]);
	process->command = read_text(fields, "command", &reader->texts[1]);
}

static void read_recording_end(struct stream_reader *reader, struct fields *fields,
			       struct recording_end *end)
{
	end->recording_id = field_recording_id(fields);
	end->pid = field_task_id(fields, "pid");
	end->status = read_status(fields);
	end->reason = read_text(fields, "reason", &reader->texts[0]);
	if (!end->reason)
		field_reject(fields, "reason");
	end->detail = read_text(fields, "detail", &reader->texts[1]);
}

/* A payload that is not as we know it is foreign too, since a newer writer may have added to it. */
static void read_skippable(struct stream_reader *reader, uint8_t type, struct fields *fields,
			   struct event *event)
{
	const struct foreign_record raw = { type, fields->cursor.next,
					    cursor_left(&fields->cursor) };

	event->type = EVENT_FOREIGN;
	if (type == RECORD_PROCESS) {
		event->type = EVENT_PROCESS;
		read_process(reader, fields, &event->process);
	} else if (type == RECORD_STOP) {
		event->type = EVENT_RECORDING_END;
		read_recording_end(reader, fields, &event->recording_end);
	}
	if (event->type == EVENT_FOREIGN || fields->bad_field || cursor_left(&fields->cursor) > 0)
		*event = (struct event){ EVENT_FOREIGN, .foreign = raw };
}

/* Leaves `event` as it was if none comes of the record directly. */
static struct error *decode(struct stream_reader *reader, uint8_t type, struct fields *fields,
			    struct event *event)
{
	if ((type == RECORD_HEADER) != (reader->stage == BEFORE_HEADER))
		return error_create("a segment has one header, as its first record");
	if (type == RECORD_SAMPLES)
		return read_samples(reader, fields);
	if (type == RECORD_FLUSH)
		return read_flush(reader, fields, event);
	if (type == RECORD_END)
		return read_end(reader, fields, event);
	if (type >= FIRST_SKIPPABLE_RECORD) {
		read_skippable(reader, type, fields, event);
		return NULL;
	}
	if (type == RECORD_HEADER) {
		*event = (struct event){ EVENT_BEGIN, .header = &reader->definitions.header };
		reader->stage = IN_BODY;
	}
	return definitions_read(&reader->definitions, type, fields);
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
	event->type = EVENT_END;
	event->end = (struct segment_end){ MAX(reader->latest_time, reader->horizon), true };
	reader->stage = AFTER_END;
}

/* `event` is what came of the record. */
static struct error *list_record(struct stream_reader *reader, const struct record *record,
				 const struct event *event)
{
	static const char *const names[] = {
		[RECORD_HEADER] = "HEADER",   [RECORD_STRING] = "STRING",
		[RECORD_MODULE] = "MODULE",   [RECORD_FRAME] = "FRAME",
		[RECORD_SYMBOLS] = "SYMBOLS", [RECORD_THREAD] = "THREAD",
		[RECORD_LABELS] = "LABELS",   [RECORD_SAMPLES] = "SAMPLES",
		[RECORD_FLUSH] = "FLUSH",     [RECORD_END] = "END",
		[RECORD_PROCESS] = "PROCESS", [RECORD_STOP] = "STOP",
	};
	struct buffer *text = &reader->listing->buffer;
	size_t size = cursor_left(&record->payload) + checksum_size(record->type);

	buffer_printf(text, "%8" PRIu64 " %5zu ", record->offset, size);
	if (event->type == EVENT_FOREIGN)
		buffer_printf(text, "UNKNOWN type=%u\n", record->type);
	else
		buffer_printf(text, "%-7s %s\n", names[record->type],
			      buffer_text(&reader->description));
	reader->description.size = 0;
	return output_drain(reader->listing);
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
				 reader->listing ? &reader->description : NULL };
	struct error *error = decode(reader, record.type, &fields, event);
	if (error)
		return block_reader_blame(&reader->blocks, record.offset,
					  error_wrap(error, "bad record of type %u", record.type));
	return reader->listing ? list_record(reader, &record, event) : NULL;
}

static struct error *next_event(struct reader *base, struct event *event)
{
	struct stream_reader *reader = CONTAINER_OF(base, struct stream_reader, reader);

	event->type = EVENT_DONE;
	while (reader->next_entry == reader->entries.count) {
		if (event->type != EVENT_DONE || reader->stage == AFTER_END)
			return NULL;
		TRY(read_record(reader, event));
	}
	const struct run_entry *entry = &reader->entries.items[reader->next_entry++];

	event->type = EVENT_SAMPLE;
	event->sample = reader->run;
	event->sample.time = entry->time;
	event->sample.count = entry->count;
	event->sample.weight = entry->weight;
	return NULL;
}

static void destroy(struct reader *base)
{
	struct stream_reader *reader = CONTAINER_OF(base, struct stream_reader, reader);

	definitions_deinit(&reader->definitions);
	for (size_t i = 0; i < reader->threads.count; i++)
		free(reader->threads.items[i].stack);
	free(reader->threads.items);
	free(reader->frames.items);
	free(reader->entries.items);
	buffer_deinit(&reader->texts[0]);
	buffer_deinit(&reader->texts[1]);
	buffer_deinit(&reader->description);
	free(reader);
}

struct reader *stream_reader_create(struct source *source, struct output *listing)
{
	struct stream_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->reader = (struct reader){ next_event, destroy };
	reader->blocks.source = source;
	reader->listing = listing;
	return &reader->reader;
}
