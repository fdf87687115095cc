#include "tables.h"

#include <stdlib.h>

#include "base/escape.h"
#include "formats/pprof_schema.h"
#include "message.h"

/* For code in no known segment: addresses are then their own offsets. */
static const struct module_segment everywhere = { .size = UINT64_MAX };

uint64_t tables_string(struct tables *tables, const char *text)
{
	if (!text || !*text)
		return 0;
	union dictionary_value *index = dictionary_at_text(&tables->string_indexes, text);

	if (!index->number) {
		size_t opening = message_open_field(&tables->strings, PPROF_STRING);

		escape_printable(&tables->strings, text);
		message_close_field(&tables->strings, opening);
		index->number = tables->string_indexes.entries.count;
	}
	return index->number;
}

static const struct module_segment *segment_of(const struct frame *frame)
{
	for (size_t i = 0; frame->module && i < frame->module->segment_count; i++) {
		const struct module_segment *segment = &frame->module->segments[i];

		if (frame_symbol_address(frame) - segment->address < segment->size)
			return segment;
	}
	return &everywhere;
}

static const char *mapping_name(const struct frame *frame)
{
	return frame->module ? frame->module->path : pprof_kind_mappings[frame->kind];
}

static void define_mapping(struct tables *tables, uint64_t id, const struct frame *frame)
{
	const struct module_segment *segment = segment_of(frame);
	struct buffer *fields = &tables->fields;
	SCOPED(buffer) build_id = { 0 };

	if (frame->module)
		buffer_add_hex(&build_id, frame->module->build_id, frame->module->build_id_size);
	size_t opening = message_open_field(fields, PPROF_MAPPING);
	message_add_number(fields, PPROF_MAPPING_ID, id);
	message_add_number(fields, PPROF_MAPPING_START, segment->address);
	message_add_number(fields, PPROF_MAPPING_LIMIT, segment->address + segment->size);
	message_add_number(fields, PPROF_MAPPING_OFFSET, segment->file_offset);
	message_add_number(fields, PPROF_MAPPING_FILE, tables_string(tables, mapping_name(frame)));
	message_add_number(fields, PPROF_MAPPING_BUILD_ID,
			   tables_string(tables, buffer_text(&build_id)));
	/* Without these pprof would symbolize again, from whatever file now has that path. */
	message_add_number(fields, PPROF_MAPPING_HAS_FUNCTIONS, true);
	message_add_number(fields, PPROF_MAPPING_HAS_FILES, true);
	message_add_number(fields, PPROF_MAPPING_HAS_LINES, true);
	message_add_number(fields, PPROF_MAPPING_HAS_INLINED, true);
	message_close_field(fields, opening);
}

static uint64_t mapping_id(struct tables *tables, const struct frame *frame)
{
	if (!mapping_name(frame))
		return 0;
	const struct module_segment *segment = segment_of(frame);
	union dictionary_value *id =
		DICTIONARY_AT(&tables->mapping_ids, (uintptr_t)frame->module,
			      frame->module ? 0 : frame->kind, segment->address, segment->size);

	if (!id->number) {
		id->number = tables->mapping_ids.entries.count;
		define_mapping(tables, id->number, frame);
	}
	return id->number;
}

static uint64_t function_id(struct tables *tables, const struct symbol *symbol)
{
	uint64_t name = tables_string(tables, symbol->function);
	uint64_t linkage_name = tables_string(tables, symbol->linkage_name);
	uint64_t file = tables_string(tables, symbol->file);
	union dictionary_value *known =
		DICTIONARY_AT(&tables->function_ids, name, linkage_name, file, symbol->start_line);
	struct buffer *fields = &tables->fields;

	if (known->number)
		return known->number;
	uint64_t id = known->number = tables->function_ids.entries.count;

	size_t opening = message_open_field(fields, PPROF_FUNCTION);
	message_add_number(fields, PPROF_FUNCTION_ID, id);
	message_add_number(fields, PPROF_FUNCTION_NAME, name);
	message_add_number(fields, PPROF_FUNCTION_LINKAGE_NAME, linkage_name);
	message_add_number(fields, PPROF_FUNCTION_FILE, file);
	message_add_number(fields, PPROF_FUNCTION_START_LINE, symbol->start_line);
	message_close_field(fields, opening);
	return id;
}

/* pprof adds up functions by name. The plain one is kept as the name that the system knows. */
static struct symbol distinct_symbol(const struct location *location, size_t index)
{
	const struct function *function = location->functions[index];
	struct symbol symbol = frame_function(location->frame, index);

	if (function->name != function->plain_name && !symbol.linkage_name)
		symbol.linkage_name = function->plain_name;
	symbol.function = function->name;
	return symbol;
}

static void gather_lines(struct tables *tables, const struct location *location)
{
	for (size_t i = 0; i < location->function_count; i++) {
		struct symbol symbol = distinct_symbol(location, i);
		size_t opening = message_open_field(&tables->lines, PPROF_LOCATION_LINE);

		message_add_number(&tables->lines, PPROF_LINE_FUNCTION,
				   function_id(tables, &symbol));
		message_add_number(&tables->lines, PPROF_LINE_NUMBER, symbol.line);
		message_close_field(&tables->lines, opening);
	}
}

static uint64_t define_location(struct tables *tables, const struct call *inner,
				const struct call *outer)
{
	const struct frame *frame = outer->location->frame;
	uint64_t mapping = mapping_id(tables, frame);
	struct buffer *fields = &tables->fields;

	tables->lines.size = 0;
	for (const struct call *call = inner; call != outer->caller; call = call->caller)
		gather_lines(tables, call->location);

	size_t opening = message_open_field(fields, PPROF_LOCATION);
	message_add_number(fields, PPROF_LOCATION_ID, ++tables->count);
	message_add_number(fields, PPROF_LOCATION_MAPPING, mapping);
	if (frame->flags & FRAME_HAS_ADDRESS)
		message_add_number(fields, PPROF_LOCATION_ADDRESS, frame_symbol_address(frame));
	buffer_add(fields, tables->lines.bytes, tables->lines.size);
	message_close_field(fields, opening);
	return tables->count;
}

/*
 * Imported text gives an inlined function a frame of its own, while pprof knows it only as a line
 * of its caller's location. Sets `*outer` to the last call that the location covers.
 */
static uint64_t joined_id(struct tables *tables, const struct call *inner,
			  const struct call **outer)
{
	const struct call *call = inner;
	struct buffer *key = &tables->joined_key;
	size_t line_count = call->location->function_count;

	key->size = 0;
	buffer_add_uleb(key, call->location->index);
	while ((call->location->frame->flags & FRAME_INLINED) && call->caller) {
		line_count += call->caller->location->function_count;
		if (line_count > MAX_INLINE_DEPTH)
			break;
		call = call->caller;
		buffer_add_uleb(key, call->location->index);
	}
	*outer = call;

	union dictionary_value *id = dictionary_at(&tables->joined_ids, key->bytes, key->size);
	if (!id->number)
		id->number = define_location(tables, inner, call);
	return id->number;
}

void tables_add_locations(struct tables *tables, const struct call *leaf, struct buffer *message)
{
	for (const struct call *call = leaf; call; call = call->caller) {
		uint64_t id = tables->ids[call->location->index];

		if (!id && (call->location->frame->flags & FRAME_INLINED))
			id = joined_id(tables, call, &call);
		else if (!id)
			id = tables->ids[call->location->index] =
				define_location(tables, call, call);
		buffer_add_uleb(message, id);
	}
}

/* pprof takes the first mapping for the program. Of several programs, that is the busiest. */
static const struct frame *frame_in_program(const struct profile *profile)
{
	SCOPED(table) weights = { 0 };
	const struct frame *busiest = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		for (const struct call *call = stack->leaf; call; call = call->caller) {
			const struct module *module = call->location->frame->module;

			if (!module || !(module->flags & MODULE_MAIN))
				continue;
			uint64_t weight =
				table_get_number(&weights, module->fingerprint) + stack->weight;
			if (weight > 0)
				table_put_number(&weights, module->fingerprint, weight);
			if (weight >= most) {
				most = weight;
				busiest = call->location->frame;
			}
			break;
		}
	}
	return busiest;
}

void tables_init(struct tables *tables, const struct profile *profile)
{
	const struct frame *frame = frame_in_program(profile);

	*tables = (struct tables){ .ids = memory_allocate(profile->locations.count,
							  sizeof(uint64_t)) };
	message_open_field(&tables->strings, PPROF_STRING); /* string 0, which stays empty */
	if (frame)
		mapping_id(tables, frame);
}

void tables_deinit(struct tables *tables)
{
	buffer_deinit(&tables->strings);
	dictionary_deinit(&tables->string_indexes);
	buffer_deinit(&tables->fields);
	buffer_deinit(&tables->lines);
	free(tables->ids);
	buffer_deinit(&tables->joined_key);
	dictionary_deinit(&tables->joined_ids);
	dictionary_deinit(&tables->mapping_ids);
	dictionary_deinit(&tables->function_ids);
}
