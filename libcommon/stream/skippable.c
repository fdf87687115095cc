#include "stream/skippable.h"

void skippable_decoder_deinit(struct skippable_decoder *decoder)
{
	for (size_t i = 0; i < COUNT_OF(decoder->texts); i++)
		buffer_deinit(&decoder->texts[i]);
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

static void read_process(struct skippable_decoder *decoder, struct fields *fields,
			 struct process_info *process)
{
	process->recording_id = field_recording_id(fields);
	process->pid = field_task_id(fields, "pid");
	process->parent = field_task_id(fields, "parent");
	process->start = field_sint(fields, "start", MAX_TIME);
	process->end = field_sint(fields, "end", MAX_TIME);
	process->status = read_status(fields);
	process->program = read_text(fields, "program", &decoder->texts[0]);
	process->command = read_text(fields, "command", &decoder->texts[1]);
}

static void read_recording_end(struct skippable_decoder *decoder, struct fields *fields,
			       struct recording_end *end)
{
	end->recording_id = field_recording_id(fields);
	end->pid = field_task_id(fields, "pid");
	end->status = read_status(fields);
	end->reason = read_text(fields, "reason", &decoder->texts[0]);
	if (!end->reason)
		field_reject(fields, "reason");
	end->detail = read_text(fields, "detail", &decoder->texts[1]);
}

void skippable_decode(struct skippable_decoder *decoder, uint8_t type, struct fields *fields,
		      struct event *event)
{
	const struct foreign_record raw = { type, fields->cursor.next,
					    cursor_left(&fields->cursor) };

	event->type = EVENT_FOREIGN;
	if (type == RECORD_PROCESS) {
		event->type = EVENT_PROCESS;
		read_process(decoder, fields, &event->process);
	} else if (type == RECORD_STOP) {
		event->type = EVENT_RECORDING_END;
		read_recording_end(decoder, fields, &event->recording_end);
	}
	if (event->type == EVENT_FOREIGN || fields->bad_field || cursor_left(&fields->cursor) > 0)
		*event = (struct event){ EVENT_FOREIGN, .foreign = raw };
}

static void add_status(struct buffer *payload, struct process_status status)
{
	buffer_add_uleb(payload, status.kind);
	buffer_add_uleb(payload, status.number);
}

static void add_process(struct buffer *payload, const struct process_info *process)
{
	buffer_add_fixed(payload, process->recording_id, RECORDING_ID_SIZE);
	buffer_add_uleb(payload, zigzag_encode(process->pid));
	buffer_add_uleb(payload, zigzag_encode(process->parent));
	buffer_add_uleb(payload, zigzag_encode(process->start));
	buffer_add_uleb(payload, zigzag_encode(process->end));
	add_status(payload, process->status);
	field_add_text(payload, process->program);
	field_add_text(payload, process->command);
}

static void add_recording_end(struct buffer *payload, const struct recording_end *end)
{
	buffer_add_fixed(payload, end->recording_id, RECORDING_ID_SIZE);
	buffer_add_uleb(payload, zigzag_encode(end->pid));
	add_status(payload, end->status);
	field_add_text(payload, end->reason);
	field_add_text(payload, end->detail);
}

uint8_t skippable_encode(const struct event *event, struct buffer *payload)
{
	if (event->type == EVENT_PROCESS) {
		add_process(payload, &event->process);
		return RECORD_PROCESS;
	}
	if (event->type == EVENT_RECORDING_END) {
		add_recording_end(payload, &event->recording_end);
		return RECORD_STOP;
	}
	buffer_add(payload, event->foreign.payload, event->foreign.size);
	return event->foreign.type;
}
