#include "stream/definitions.h"

#include <stdlib.h>

void definitions_deinit(struct definitions *definitions)
{
	catalog_deinit(&definitions->catalog);
	free(definitions->strings.items);
	free(definitions->modules.items);
	free(definitions->frames.items);
	free(definitions->threads.items);
	free(definitions->labels.items);
}

/* Gives the object the next id of its type, once its record has proved good. */
static struct error *add(struct definition_list *list, struct fields *fields, const void *object)
{
	TRY(fields_finish(fields));
	*PUSH(list) = object;
	field_describe(fields, "id", "%zu", list->count);
	return NULL;
}

static const char *read_text(struct definitions *definitions, struct fields *fields,
			     const char *name, size_t size)
{
	struct cursor text = field_text(fields, name, size);

	return catalog_text_from(&definitions->catalog, (const char *)text.next,
				 cursor_left(&text));
}

static const char *read_counted_text(struct definitions *definitions, struct fields *fields,
				     const char *name)
{
	return read_text(definitions, fields, name, field_take(fields, name, MAX_TEXT_SIZE));
}

static const char *read_string_id(struct definitions *definitions, struct fields *fields,
				  const char *name)
{
	return field_optional(fields, name, &definitions->strings);
}

typedef const char *text_reader(struct definitions *, struct fields *, const char *name);

static const struct label_set *read_pairs(struct definitions *definitions, struct fields *fields,
					  text_reader *read)
{
	struct label labels[MAX_LABELS];
	size_t count = field_uint(fields, "pairs", MAX_LABELS);

	for (size_t i = 0; i < count; i++) {
		labels[i].key = read(definitions, fields, "key");
		labels[i].value = read(definitions, fields, "value");
		if (!labels[i].key)
			field_reject(fields, "key");
	}
	return catalog_labels(&definitions->catalog, labels, count);
}

static struct error *read_header(struct definitions *definitions, struct fields *fields)
{
	struct header *header = &definitions->header;

	header->recording_id = field_recording_id(fields);
	header->wall_origin = field_sint(fields, "wall_origin", MAX_TIME);
	header->clock_origin = field_sint(fields, "clock_origin", MAX_TIME);
	header->rate = field_uint(fields, "rate", UINT64_MAX);
	header->period = field_uint(fields, "period", UINT64_MAX);
	header->mode = (enum profile_mode)field_uint(fields, "mode", MODE_WALL);
	header->timed = field_uint(fields, "timed", 1);
	header->unit = read_counted_text(definitions, fields, "unit");
	if (!header->unit)
		field_reject(fields, "unit");
	header->event = read_counted_text(definitions, fields, "event");
	header->clock = read_counted_text(definitions, fields, "clock");
	header->backend = read_counted_text(definitions, fields, "backend");
	header->host = read_counted_text(definitions, fields, "host");
	header->command = read_counted_text(definitions, fields, "command");
	header->attributes = read_pairs(definitions, fields, read_counted_text);
	return fields_finish(fields);
}

static struct error *read_string(struct definitions *definitions, struct fields *fields)
{
	const char *text = read_text(definitions, fields, "text", cursor_left(&fields->cursor));

	if (!text)
		field_reject(fields, "text");
	return add(&definitions->strings, fields, text);
}

static struct error *read_module(struct definitions *definitions, struct fields *fields)
{
	struct module_segment segments[MAX_MODULE_SEGMENTS];
	struct module module = { .segments = segments };

	module.path = read_string_id(definitions, fields, "path");
	if (!module.path)
		field_reject(fields, "path");
	module.flags = (unsigned)field_uint(fields, "flags", MODULE_FLAGS);
	struct cursor build_id = field_bytes(fields, "build_id", MAX_BUILD_ID_SIZE);
	module.build_id = build_id.next;
	module.build_id_size = cursor_left(&build_id);
	module.file_size = field_uint(fields, "file_size", UINT64_MAX);
	module.file_time = field_sint(fields, "file_time", INT64_MAX);
	module.segment_count = field_uint(fields, "segments", MAX_MODULE_SEGMENTS);
	for (size_t i = 0; i < module.segment_count; i++) {
		segments[i].address = field_address(fields, "address");
		segments[i].size = field_address(fields, "size");
		segments[i].file_offset = field_address(fields, "offset");
	}
	return add(&definitions->modules, fields, catalog_module(&definitions->catalog, &module));
}

static struct error *read_frame(struct definitions *definitions, struct fields *fields)
{
	struct frame frame = { 0 };

	frame.kind = (uint8_t)field_uint(fields, "kind", FRAME_MARKER);
	frame.flags = (uint8_t)field_uint(fields, "flags", FRAME_FLAGS);
	if (!(frame.flags & FRAME_HAS_ADDRESS) && (frame.flags & ~FRAME_INLINED))
		field_reject(fields, "flags");
	frame.module = field_optional(fields, "module", &definitions->modules);
	if (frame.flags & FRAME_HAS_ADDRESS)
		frame.address = field_address(fields, "address");
	if (frame.flags & FRAME_HAS_START)
		frame.function_start =
			frame.address - (uint64_t)field_sint(fields, "distance", INT64_MAX);
	definitions_commit_frame(definitions);
	definitions->draft = frame;
	return add(&definitions->frames, fields, &definitions->draft);
}

static struct error *read_symbols(struct definitions *definitions, struct fields *fields)
{
	uint32_t id = field_id(fields, "frame", definitions->frames.count);
	uint32_t count = (uint32_t)field_uint(fields, "symbols", MAX_INLINE_DEPTH);
	struct symbol symbols[MAX_INLINE_DEPTH];

	for (size_t i = 0; i < count; i++) {
		symbols[i].function = read_string_id(definitions, fields, "function");
		symbols[i].linkage_name = read_string_id(definitions, fields, "linkage_name");
		symbols[i].file = read_string_id(definitions, fields, "file");
		symbols[i].line = (uint32_t)field_uint(fields, "line", UINT32_MAX);
		symbols[i].start_line = (uint32_t)field_uint(fields, "start_line", UINT32_MAX);
	}
	TRY(fields_finish(fields));

	struct frame frame = *(const struct frame *)definitions->frames.items[id - 1];
	frame.symbols = symbols;
	frame.symbol_count = count;
	definitions->frames.items[id - 1] =
		catalog_frame_of_own_texts(&definitions->catalog, &frame);
	return NULL;
}

static struct error *read_thread(struct definitions *definitions, struct fields *fields)
{
	struct thread thread = { 0 };

	thread.pid = field_task_id(fields, "pid");
	thread.tid = field_task_id(fields, "tid");
	thread.comm = read_string_id(definitions, fields, "name");
	thread.host = read_string_id(definitions, fields, "host");
	thread.recording_id = field_recording_id(fields);
	return add(&definitions->threads, fields, catalog_thread(&definitions->catalog, &thread));
}

static struct error *read_labels(struct definitions *definitions, struct fields *fields)
{
	return add(&definitions->labels, fields, read_pairs(definitions, fields, read_string_id));
}

struct error *definitions_read(struct definitions *definitions, enum record_type type,
			       struct fields *fields)
{
	static struct error *(*const readers[])(struct definitions *, struct fields *) = {
		[RECORD_HEADER] = read_header,	 [RECORD_STRING] = read_string,
		[RECORD_MODULE] = read_module,	 [RECORD_FRAME] = read_frame,
		[RECORD_SYMBOLS] = read_symbols, [RECORD_THREAD] = read_thread,
		[RECORD_LABELS] = read_labels,
	};

	if (type != RECORD_HEADER)
		definitions->cost += cursor_left(&fields->cursor) + DEFINITION_OVERHEAD;
	if (definitions->cost > MAX_DEFINITIONS_COST)
		return error_create("the segment's definitions pass the limit of %d MiB",
				    MAX_DEFINITIONS_COST >> 20);
	return readers[type](definitions, fields);
}
