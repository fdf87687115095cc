#include <inttypes.h>

#include "base/escape.h"
#include "printers.h"

/* Each of these appends a member and a comma; close_with() takes the last comma back. */

static void add_text(struct buffer *json, const char *key, const char *value)
{
	buffer_printf(json, "\"%s\":", key);
	escape_json(json, value);
	buffer_add_byte(json, ',');
}

/* The value is null unless `known`. */
PRINTF_LIKE(4)
static void add_value(struct buffer *json, const char *key, bool known, const char *format, ...)
{
	va_list arguments;

	buffer_printf(json, "\"%s\":%s", key, known ? "" : "null");
	va_start(arguments, format);
	if (known)
		buffer_vprintf(json, format, arguments);
	va_end(arguments);
	buffer_add_byte(json, ',');
}

static void add_truth(struct buffer *json, const char *key, bool value)
{
	add_value(json, key, true, "%s", value ? "true" : "false");
}

static void close_with(struct buffer *json, const char *closing)
{
	if (json->bytes[json->size - 1] == ',')
		json->size--;
	buffer_add_text(json, closing);
}

static void add_build_id(struct buffer *json, const struct module *module)
{
	if (!module || module->build_id_size == 0) {
		add_text(json, "build_id", NULL);
		return;
	}
	buffer_add_text(json, "\"build_id\":\"");
	buffer_add_hex(json, module->build_id, module->build_id_size);
	buffer_add_text(json, "\",");
}

static void add_function(struct buffer *json, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);

	buffer_add_byte(json, '{');
	add_text(json, "function", symbol.function);
	add_text(json, "file", symbol.file);
	add_value(json, "line", symbol.line != 0, "%" PRIu32, symbol.line);
	add_text(json, "module", frame->module ? frame->module->path : NULL);
	add_build_id(json, frame->module);
	add_value(json, "address", frame->flags & FRAME_HAS_ADDRESS, "\"0x%" PRIx64 "\"",
		  frame->address);
	add_truth(json, "return_address", frame->flags & FRAME_RETURN_ADDRESS);
	add_text(json, "kind", frame_kind_name(frame->kind));
	add_truth(json, "inlined", frame_function_is_inlined(frame, index));
	close_with(json, "},");
}

static void add_labels(struct buffer *json, const struct label_set *set)
{
	buffer_add_text(json, "\"labels\":{");
	for (size_t i = 0; set && i < set->count; i++) {
		escape_json(json, set->labels[i].key);
		buffer_add_byte(json, ':');
		escape_json(json, set->labels[i].value);
		buffer_add_byte(json, ',');
	}
	close_with(json, "},");
}

static void add_thread(struct buffer *json, const struct thread *thread)
{
	add_value(json, "pid", thread->pid != UNKNOWN_ID, "%" PRId32, thread->pid);
	add_value(json, "tid", thread->tid != UNKNOWN_ID, "%" PRId32, thread->tid);
	add_text(json, "comm", thread->comm);
	add_text(json, "host", thread->host);
	add_value(json, "recording", thread->recording_id != 0, "\"%016" PRIx64 "\"",
		  thread->recording_id);
}

void print_as_json(struct buffer *text, const struct header *header, const struct event *event)
{
	const struct sample *sample = &event->sample;

	if (event->type != EVENT_SAMPLE)
		return;
	buffer_add_byte(text, '{');
	add_value(text, "time_ns", header->timed, "%" PRId64, sample->time);
	add_thread(text, sample->thread);
	add_text(text, "state", thread_state_name(sample->state));
	add_text(text, "syscall", sample->syscall);
	add_value(text, "count", true, "%" PRIu64, sample->count);
	add_value(text, "weight", true, "%" PRIu64, sample->weight);
	add_text(text, "unit", header->unit);
	add_labels(text, sample->labels);
	add_truth(text, "truncated", sample->flags & SAMPLE_TRUNCATED);
	add_truth(text, "stitched", sample->flags & SAMPLE_STITCHED);
	buffer_add_text(text, "\"frames\":[");
	for (size_t i = sample->depth; i-- > 0;)
		for (size_t j = 0; j < frame_function_count(sample->frames[i]); j++)
			add_function(text, sample->frames[i], j);
	close_with(text, "]}\n");
}
