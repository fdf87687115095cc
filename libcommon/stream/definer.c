#include "stream/definer.h"

void definer_reset(struct definer *definer)
{
	dictionary_deinit(&definer->string_ids);
	table_deinit(&definer->ids);
	*definer = (struct definer){ .blocks = definer->blocks };
}

/* `text` may be NULL, and is cut at the limit. */
static void add_text(struct buffer *payload, const char *text)
{
	buffer_add_sized(payload, text, text ? strnlen(text, MAX_TEXT_SIZE) : 0);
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
	add_text(payload, process->program);
	add_text(payload, process->command);
}

static void add_recording_end(struct buffer *payload, const struct recording_end *end)
{
	buffer_add_fixed(payload, end->recording_id, RECORDING_ID_SIZE);
	buffer_add_uleb(payload, zigzag_encode(end->pid));
	add_status(payload, end->status);
	add_text(payload, end->reason);
	add_text(payload, end->detail);
}

void define_skippable(struct definer *definer, const struct event *event)
{
	SCOPED(buffer) payload = { 0 };
	uint8_t type = event->type == EVENT_PROCESS ? RECORD_PROCESS : RECORD_STOP;

	if (event->type == EVENT_PROCESS) {
		add_process(&payload, &event->process);
	} else if (event->type == EVENT_RECORDING_END) {
		add_recording_end(&payload, &event->recording_end);
	} else {
		type = event->foreign.type;
		buffer_add(&payload, event->foreign.payload, event->foreign.size);
	}
	block_writer_add(definer->blocks, type, payload.bytes, payload.size);
}

void define_header(struct definer *definer, const struct header *header)
{
	SCOPED(buffer) payload = { 0 };
	const char *const texts[] = { header->unit,    header->event, header->clock,
				      header->backend, header->host,  header->command };
	size_t attribute_count = header->attributes ? header->attributes->count : 0;

	buffer_add_fixed(&payload, header->recording_id, RECORDING_ID_SIZE);
	buffer_add_uleb(&payload, zigzag_encode(header->wall_origin));
	buffer_add_uleb(&payload, zigzag_encode(header->clock_origin));
	buffer_add_uleb(&payload, header->rate);
	buffer_add_uleb(&payload, header->period);
	buffer_add_uleb(&payload, header->mode);
	buffer_add_uleb(&payload, header->timed);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		add_text(&payload, texts[i]);
	buffer_add_uleb(&payload, attribute_count);
	for (size_t i = 0; i < attribute_count; i++) {
		add_text(&payload, header->attributes->labels[i].key);
		add_text(&payload, header->attributes->labels[i].value);
	}
	block_writer_add(definer->blocks, RECORD_HEADER, payload.bytes, payload.size);
}

static void write_definition(struct definer *definer, enum record_type type, const void *payload,
			     size_t size)
{
	definer->cost += size + DEFINITION_OVERHEAD;
	if (definer->cost > MAX_DEFINITIONS_COST && !definer->blocks->failure)
		definer->blocks->failure = error_create(
			"cannot write a sample: its names pass the limit of %d MiB for a segment",
			MAX_DEFINITIONS_COST >> 20);
	block_writer_add(definer->blocks, (uint8_t)type, payload, size);
}

static uint32_t known_id(const struct definer *definer, uint64_t fingerprint)
{
	return (uint32_t)table_get_number(&definer->ids, fingerprint);
}

static uint32_t define(struct definer *definer, enum record_type type, uint64_t fingerprint,
		       const struct buffer *payload)
{
	write_definition(definer, type, payload->bytes, payload->size);
	table_put_number(&definer->ids, fingerprint, ++definer->last_id[type]);
	return definer->last_id[type];
}

uint32_t define_string(struct definer *definer, const char *text)
{
	size_t size = text ? strnlen(text, MAX_TEXT_SIZE) : 0;

	if (size == 0)
		return 0;
	union dictionary_value *id = dictionary_at(&definer->string_ids, text, size);
	if (!id->number) {
		write_definition(definer, RECORD_STRING, text, size);
		id->number = ++definer->last_id[RECORD_STRING];
	}
	return (uint32_t)id->number;
}

static uint32_t define_module(struct definer *definer, const struct module *module)
{
	uint32_t id = module ? known_id(definer, module->fingerprint) : 0;

	if (id || !module)
		return id;
	SCOPED(buffer) payload = { 0 };
	buffer_add_uleb(&payload, define_string(definer, module->path));
	buffer_add_uleb(&payload, module->flags);
	buffer_add_sized(&payload, module->build_id, module->build_id_size);
	buffer_add_uleb(&payload, module->file_size);
	buffer_add_uleb(&payload, zigzag_encode(module->file_time));
	buffer_add_uleb(&payload, module->segment_count);
	for (size_t i = 0; i < module->segment_count; i++) {
		buffer_add_uleb(&payload, module->segments[i].address);
		buffer_add_uleb(&payload, module->segments[i].size);
		buffer_add_uleb(&payload, module->segments[i].file_offset);
	}
	return define(definer, RECORD_MODULE, module->fingerprint, &payload);
}

static void attach_symbols(struct definer *definer, uint32_t id, const struct frame *frame)
{
	SCOPED(buffer) payload = { 0 };

	buffer_add_uleb(&payload, id);
	buffer_add_uleb(&payload, frame->symbol_count);
	for (size_t i = 0; i < frame->symbol_count; i++) {
		const struct symbol *symbol = &frame->symbols[i];

		buffer_add_uleb(&payload, define_string(definer, symbol->function));
		buffer_add_uleb(&payload, define_string(definer, symbol->linkage_name));
		buffer_add_uleb(&payload, define_string(definer, symbol->file));
		buffer_add_uleb(&payload, symbol->line);
		buffer_add_uleb(&payload, symbol->start_line);
	}
	write_definition(definer, RECORD_SYMBOLS, payload.bytes, payload.size);
}

uint32_t define_frame(struct definer *definer, const struct frame *frame)
{
	uint32_t id = known_id(definer, frame->fingerprint);

	if (id)
		return id;
	SCOPED(buffer) payload = { 0 };
	buffer_add_uleb(&payload, frame->kind);
	buffer_add_uleb(&payload, frame->flags);
	buffer_add_uleb(&payload, define_module(definer, frame->module));
	if (frame->flags & FRAME_HAS_ADDRESS)
		buffer_add_uleb(&payload, frame->address);
	if (frame->flags & FRAME_HAS_START)
		buffer_add_uleb(&payload,
				zigzag_encode((int64_t)(frame->address - frame->function_start)));
	id = define(definer, RECORD_FRAME, frame->fingerprint, &payload);
	if (frame->symbol_count)
		attach_symbols(definer, id, frame);
	return id;
}

uint32_t define_thread(struct definer *definer, const struct thread *thread)
{
	uint32_t id = known_id(definer, thread->fingerprint);

	if (id)
		return id;
	SCOPED(buffer) payload = { 0 };
	buffer_add_uleb(&payload, zigzag_encode(thread->pid));
	buffer_add_uleb(&payload, zigzag_encode(thread->tid));
	buffer_add_uleb(&payload, define_string(definer, thread->comm));
	buffer_add_uleb(&payload, define_string(definer, thread->host));
	buffer_add_fixed(&payload, thread->recording_id, RECORDING_ID_SIZE);
	return define(definer, RECORD_THREAD, thread->fingerprint, &payload);
}

uint32_t define_labels(struct definer *definer, const struct label_set *labels)
{
	uint32_t id = labels ? known_id(definer, labels->fingerprint) : 0;

	if (id || !labels)
		return id;
	SCOPED(buffer) payload = { 0 };
	buffer_add_uleb(&payload, labels->count);
	for (size_t i = 0; i < labels->count; i++) {
		buffer_add_uleb(&payload, define_string(definer, labels->labels[i].key));
		buffer_add_uleb(&payload, define_string(definer, labels->labels[i].value));
	}
	return define(definer, RECORD_LABELS, labels->fingerprint, &payload);
}
