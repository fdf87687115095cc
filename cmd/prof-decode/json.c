#include <inttypes.h>

#include "base/json_writer.h"
#include "decode.h"

static void add_build_id(struct buffer *json, const struct module *module)
{
	if (!module || module->build_id_size == 0) {
		json_add_text(json, "build_id", NULL);
		return;
	}
	buffer_add_byte(json_add_key(json, "build_id"), '"');
	buffer_add_hex(json, module->build_id, module->build_id_size);
	buffer_add_byte(json, '"');
}

static void add_function(struct buffer *json, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);

	json_open(json, NULL, '{');
	json_add_text(json, "function", symbol.function);
	json_add_text(json, "file", symbol.file);
	json_add_if_known(json, "line", symbol.line, 0);
	json_add_text(json, "module", frame->module ? frame->module->path : NULL);
	add_build_id(json, frame->module);
	json_add_format(json, "address",
			frame->flags & FRAME_HAS_ADDRESS ? "\"0x%" PRIx64 "\"" : "null",
			frame->address);
	json_add_bool(json, "return_address", frame->flags & FRAME_RETURN_ADDRESS);
	json_add_text(json, "kind", frame_kind_name(frame->kind));
	json_add_bool(json, "inlined", frame_function_is_inlined(frame, index));
	json_close(json, "}");
}

static void add_labels(struct buffer *json, const struct label_set *set)
{
	json_open(json, "labels", '{');
	for (size_t i = 0; set && i < set->count; i++)
		json_add_text(json, set->labels[i].key, set->labels[i].value);
	json_close(json, "}");
}

static void add_thread(struct buffer *json, const struct thread *thread)
{
	json_add_if_known(json, "pid", thread->pid, UNKNOWN_ID);
	json_add_if_known(json, "tid", thread->tid, UNKNOWN_ID);
	json_add_text(json, "comm", thread->comm);
	json_add_text(json, "host", thread->host);
	json_add_format(json, "recording", thread->recording_id ? "\"%016" PRIx64 "\"" : "null",
			thread->recording_id);
}

void print_as_json(struct buffer *text, const struct header *header, const struct event *event)
{
	const struct sample *sample = &event->sample;

	if (event->type != EVENT_SAMPLE)
		return;
	json_open(text, NULL, '{');
	json_add_format(text, "time_ns", header->timed ? "%" PRId64 : "null", sample->time);
	add_thread(text, sample->thread);
	json_add_text(text, "state", thread_state_name(sample->state));
	json_add_text(text, "syscall", sample->syscall);
	json_add_count(text, "count", sample->count);
	json_add_count(text, "weight", sample->weight);
	json_add_text(text, "unit", header->unit);
	add_labels(text, sample->labels);
	json_add_bool(text, "truncated", sample->flags & SAMPLE_TRUNCATED);
	json_add_bool(text, "stitched", sample->flags & SAMPLE_STITCHED);
	json_open(text, "frames", '[');
	for (size_t i = sample->depth; i-- > 0;)
		for (size_t j = 0; j < frame_function_count(sample->frames[i]); j++)
			add_function(text, sample->frames[i], j);
	json_close(text, "]}\n");
}
