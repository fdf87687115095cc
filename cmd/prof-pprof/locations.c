#include "locations.h"

#include <stdlib.h>

#include "formats/pprof_schema.h"

/* For code in no known segment: addresses are then their own offsets. */
static const struct module_segment everywhere = { .size = UINT64_MAX };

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
	static const char *const by_kind[] = {
		[FRAME_KERNEL] = PPROF_KERNEL_MAPPING,
		[FRAME_JIT] = PPROF_JIT_MAPPING,
		[FRAME_SCRIPT] = PPROF_SCRIPT_MAPPING,
		[FRAME_MARKER] = NULL,
	};

	return frame->module ? frame->module->path : by_kind[frame->kind];
}

static void define_mapping(struct locations *locations, uint64_t id, const struct frame *frame)
{
	const struct module_segment *segment = segment_of(frame);
	struct buffer *fields = &locations->fields;
	SCOPED(buffer) build_id = { 0 };

	if (frame->module)
		buffer_add_hex(&build_id, frame->module->build_id, frame->module->build_id_size);
	size_t opening = message_open_field(fields, PPROF_MAPPING);
	message_add_number(fields, PPROF_MAPPING_ID, id);
	message_add_number(fields, PPROF_MAPPING_START, segment->address);
	message_add_number(fields, PPROF_MAPPING_LIMIT, segment->address + segment->size);
	message_add_number(fields, PPROF_MAPPING_OFFSET, segment->file_offset);
	message_add_number(fields, PPROF_MAPPING_FILE,
			   strings_index(locations->strings, mapping_name(frame)));
	message_add_number(fields, PPROF_MAPPING_BUILD_ID,
			   strings_index(locations->strings, buffer_text(&build_id)));
	/* Without these pprof would symbolize again, from whatever file now has that path. */
	message_add_number(fields, PPROF_MAPPING_HAS_FUNCTIONS, true);
	message_add_number(fields, PPROF_MAPPING_HAS_FILES, true);
	message_add_number(fields, PPROF_MAPPING_HAS_LINES, true);
	message_add_number(fields, PPROF_MAPPING_HAS_INLINED, true);
	message_close_field(fields, opening);
}

static uint64_t mapping_id(struct locations *locations, const struct frame *frame)
{
	if (!mapping_name(frame))
		return 0;
	const struct module_segment *segment = segment_of(frame);
	union dictionary_value *id =
		DICTIONARY_AT(&locations->mapping_ids, (uintptr_t)frame->module,
			      frame->module ? 0 : frame->kind, segment->address, segment->size);

	if (!id->number) {
		id->number = locations->mapping_ids.entries.count;
		define_mapping(locations, id->number, frame);
	}
	return id->number;
}

static uint64_t function_id(struct locations *locations, const struct symbol *symbol)
{
	uint64_t name = strings_index(locations->strings, symbol->function);
	uint64_t linkage_name = strings_index(locations->strings, symbol->linkage_name);
	uint64_t file = strings_index(locations->strings, symbol->file);
	union dictionary_value *known = DICTIONARY_AT(&locations->function_ids, name, linkage_name,
						      file, symbol->start_line);
	struct buffer *fields = &locations->fields;

	if (known->number)
		return known->number;
	uint64_t id = known->number = locations->function_ids.entries.count;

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

static void gather_lines(struct locations *locations, const struct location *location)
{
	for (size_t i = 0; i < location->function_count; i++) {
		struct symbol symbol = distinct_symbol(location, i);
		size_t opening = message_open_field(&locations->lines, PPROF_LOCATION_LINE);

		message_add_number(&locations->lines, PPROF_LINE_FUNCTION,
				   function_id(locations, &symbol));
		message_add_number(&locations->lines, PPROF_LINE_NUMBER, symbol.line);
		message_close_field(&locations->lines, opening);
	}
}

static uint64_t define_location(struct locations *locations, const struct call *inner,
				const struct call *outer)
{
	const struct frame *frame = outer->location->frame;
	uint64_t mapping = mapping_id(locations, frame);
	struct buffer *fields = &locations->fields;

	locations->lines.size = 0;
	for (const struct call *call = inner; call != outer->caller; call = call->caller)
		gather_lines(locations, call->location);

	size_t opening = message_open_field(fields, PPROF_LOCATION);
	message_add_number(fields, PPROF_LOCATION_ID, ++locations->count);
	message_add_number(fields, PPROF_LOCATION_MAPPING, mapping);
	if (frame->flags & FRAME_HAS_ADDRESS)
		message_add_number(fields, PPROF_LOCATION_ADDRESS, frame_symbol_address(frame));
	buffer_add(fields, locations->lines.bytes, locations->lines.size);
	message_close_field(fields, opening);
	return locations->count;
}

/*
 * Imported text gives an inlined function a frame of its own, while pprof knows it only as a line
 * of its caller's location. Sets `*outer` to the last call that the location covers.
 */
static uint64_t joined_id(struct locations *locations, const struct call *inner,
			  const struct call **outer)
{
	const struct call *call = inner;
	struct buffer *key = &locations->joined_key;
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

	union dictionary_value *id = dictionary_at(&locations->joined_ids, key->bytes, key->size);
	if (!id->number)
		id->number = define_location(locations, inner, call);
	return id->number;
}

void locations_add_ids(struct locations *locations, const struct call *leaf, struct buffer *message)
{
	for (const struct call *call = leaf; call; call = call->caller) {
		uint64_t id = locations->ids[call->location->index];

		if (!id && (call->location->frame->flags & FRAME_INLINED))
			id = joined_id(locations, call, &call);
		else if (!id)
			id = locations->ids[call->location->index] =
				define_location(locations, call, call);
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

void locations_init(struct locations *locations, const struct profile *profile,
		    struct strings *strings)
{
	const struct frame *frame = frame_in_program(profile);

	*locations = (struct locations){
		.strings = strings,
		.ids = memory_allocate(profile->locations.count, sizeof(*locations->ids)),
	};
	if (frame)
		mapping_id(locations, frame);
}

void locations_deinit(struct locations *locations)
{
	buffer_deinit(&locations->fields);
	buffer_deinit(&locations->lines);
	free(locations->ids);
	buffer_deinit(&locations->joined_key);
	dictionary_deinit(&locations->joined_ids);
	dictionary_deinit(&locations->mapping_ids);
	dictionary_deinit(&locations->function_ids);
}
