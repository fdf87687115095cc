#include "formats/pprof_index.h"

#include <stdlib.h>

enum { ID_FIELD = 1 }; /* in a mapping, a location and a function alike */

struct error *pprof_damage(const char *what)
{
	return error_advise(
		error_create("bad pprof profile: %s", what),
		"Get an intact copy; 'go tool pprof -raw FILE' shows whether it is one.");
}

static struct error *over_limit(struct error *error)
{
	return error_advise(error,
			    "Make it smaller first, as with 'go tool pprof -proto -focus RE'.");
}

void pprof_index_deinit(struct pprof_index *index)
{
	free(index->strings.items);
	table_deinit(&index->mappings);
	table_deinit(&index->locations);
	table_deinit(&index->functions);
}

static struct error *add_entry(struct table *table, struct cursor message, size_t offset)
{
	uint64_t fields[ID_FIELD + 1];

	if (!protobuf_read_numbers(message, fields, COUNT_OF(fields)))
		return pprof_damage("a mapping, location or function is garbled");
	if (fields[ID_FIELD] == 0 || table_get_number(table, fields[ID_FIELD]))
		return pprof_damage("an id is missing or used twice");
	table_put_number(table, fields[ID_FIELD], offset + 1);
	return NULL;
}

static struct error *index_field(struct pprof_index *index, const struct protobuf_field *field,
				 size_t offset)
{
	if (index->strings.count + index->mappings.count + index->locations.count +
		    index->functions.count >
	    PPROF_MAX_ENTRIES)
		return over_limit(error_create(
			"the pprof profile passes the limit of %d strings, locations and functions",
			PPROF_MAX_ENTRIES));
	if (field->number <= PPROF_STRING && field->type != WIRE_BYTES)
		return pprof_damage("a field has the wrong type");
	switch (field->number) {
	case PPROF_STRING:
		*PUSH(&index->strings) = (uint32_t)offset;
		return NULL;
	case PPROF_MAPPING:
		TRY(add_entry(&index->mappings, field->bytes, offset));
		if (index->mappings.count == 1)
			index->main_mapping = table_next(&index->mappings, NULL)->key;
		return NULL;
	case PPROF_LOCATION:
		return add_entry(&index->locations, field->bytes, offset);
	case PPROF_FUNCTION:
		return add_entry(&index->functions, field->bytes, offset);
	default:
		return NULL;
	}
}

struct error *pprof_index_load(struct pprof_index *index, struct importer *importer)
{
	struct source *source = importer->source;
	struct protobuf_field field;

	index->importer = importer;
	TRY(source_peek(source, PPROF_MAX_SIZE + 1, &index->profile));
	if (cursor_left(&index->profile) > PPROF_MAX_SIZE)
		return over_limit(
			error_create("the pprof profile passes the limit of %d MiB, decompressed",
				     PPROF_MAX_SIZE >> 20));
	source_consume(source, cursor_left(&index->profile));

	struct cursor message = index->profile;
	for (size_t offset = 0; protobuf_next(&message, &field); offset = cursor_offset(&message))
		TRY(index_field(index, &field, offset));
	if (message.failed || source_is_cut(source))
		return pprof_damage("it is cut short or garbled");
	return index->strings.count ? NULL : pprof_damage("it has no strings");
}

static struct cursor content_at(const struct pprof_index *index, size_t offset)
{
	struct cursor message = index->profile;
	struct protobuf_field field;

	cursor_seek(&message, offset);
	return protobuf_next(&message, &field) ? field.bytes : cursor_over(NULL, 0);
}

struct error *pprof_string(struct pprof_index *index, uint64_t number, const char **text)
{
	if (number >= index->strings.count)
		return pprof_damage("it refers to a string that it lacks");
	struct cursor bytes = content_at(index, index->strings.items[number]);

	return importer_keep_text(index->importer, text_take_until(&bytes, '\0'), text);
}

/* Sets `message`, and `count` of its numeric `fields`. */
static struct error *find_entry(const struct pprof_index *index, const struct table *table,
				uint64_t id, struct cursor *message, uint64_t *fields, size_t count)
{
	uint64_t place = table_get_number(table, id);

	*message = place ? content_at(index, place - 1) : cursor_over(NULL, 0);
	protobuf_read_numbers(*message, fields, count);
	return place ? NULL :
		       pprof_damage("it refers to a mapping, location or function that it lacks");
}

/* Returns the size, which is 0 for text that is no hexadecimal build id, as Go's own are not. */
static size_t parse_build_id(const char *hex, uint8_t build_id[MAX_BUILD_ID_SIZE])
{
	struct cursor text = text_over(hex);
	size_t size = 0;

	for (uint64_t byte; !text_is_empty(text); build_id[size++] = (uint8_t)byte)
		if (size == MAX_BUILD_ID_SIZE || !text_to_hex(cursor_slice(&text, 2), &byte))
			return 0;
	return size;
}

static bool stands_for_kind(const char *path, uint8_t *kind)
{
	for (size_t i = FRAME_KERNEL; i < FRAME_MARKER; i++) {
		if (!strcmp(path, pprof_kind_mappings[i])) {
			*kind = (uint8_t)i;
			return true;
		}
	}
	return false;
}

static struct error *read_mapping(struct pprof_index *index, uint64_t id, struct frame *frame)
{
	uint64_t fields[PPROF_MAPPING_BUILD_ID + 1];
	uint8_t build_id[MAX_BUILD_ID_SIZE];
	struct module module = { .build_id = build_id };
	struct cursor message;
	const char *hex = NULL;

	TRY(find_entry(index, &index->mappings, id, &message, fields, COUNT_OF(fields)));
	TRY(pprof_string(index, fields[PPROF_MAPPING_FILE], &module.path));
	TRY(pprof_string(index, fields[PPROF_MAPPING_BUILD_ID], &hex));
	if (!module.path || stands_for_kind(module.path, &frame->kind))
		return NULL;
	uint64_t start = fields[PPROF_MAPPING_START];
	const struct module_segment segment = { start, fields[PPROF_MAPPING_LIMIT] - start,
						fields[PPROF_MAPPING_OFFSET] };
	module.segments = &segment;
	module.segment_count = fields[PPROF_MAPPING_LIMIT] > start;
	module.build_id_size = parse_build_id(hex, build_id);
	module.flags = id == index->main_mapping ? MODULE_MAIN : 0;
	frame->module = catalog_module(&index->importer->catalog, &module);
	frame->kind = (uint8_t)frame_kind_of_module(module.path);
	return NULL;
}

static uint32_t line_number(uint64_t value)
{
	return value <= UINT32_MAX ? (uint32_t)value : 0;
}

/* prof-pprof writes "process (orders.py)" for pprof, which would add up namesakes. */
static bool repeats_file(const struct symbol *symbol)
{
	return symbol->file && symbol->linkage_name &&
	       text_has_prefix(symbol->function, symbol->linkage_name) &&
	       text_has_prefix(symbol->function + strlen(symbol->linkage_name), " (");
}

static struct error *read_line(struct pprof_index *index, struct cursor message,
			       struct symbol *symbol)
{
	uint64_t line[PPROF_LINE_NUMBER + 1];
	uint64_t function[PPROF_FUNCTION_START_LINE + 1];

	if (!protobuf_read_numbers(message, line, COUNT_OF(line)))
		return pprof_damage("a line is garbled");
	*symbol = (struct symbol){ .line = line_number(line[PPROF_LINE_NUMBER]) };
	if (line[PPROF_LINE_FUNCTION] == 0)
		return NULL;
	TRY(find_entry(index, &index->functions, line[PPROF_LINE_FUNCTION], &message, function,
		       COUNT_OF(function)));
	TRY(pprof_string(index, function[PPROF_FUNCTION_NAME], &symbol->function));
	TRY(pprof_string(index, function[PPROF_FUNCTION_LINKAGE_NAME], &symbol->linkage_name));
	TRY(pprof_string(index, function[PPROF_FUNCTION_FILE], &symbol->file));
	symbol->start_line = line_number(function[PPROF_FUNCTION_START_LINE]);
	if (!symbol->function || symbol->function == symbol->linkage_name || repeats_file(symbol))
		symbol->function = TAKE(symbol->linkage_name);
	return NULL;
}

static struct error *make_frame(struct pprof_index *index, uint64_t id, const struct frame **frame)
{
	uint64_t fields[PPROF_LOCATION_ADDRESS + 1];
	struct symbol symbols[MAX_INLINE_DEPTH];
	struct frame draft = { .symbols = symbols };
	struct cursor message;
	struct protobuf_field field;

	TRY(find_entry(index, &index->locations, id, &message, fields, COUNT_OF(fields)));
	if (fields[PPROF_LOCATION_MAPPING])
		TRY(read_mapping(index, fields[PPROF_LOCATION_MAPPING], &draft));
	draft.address = fields[PPROF_LOCATION_ADDRESS];
	draft.flags = draft.address ? FRAME_HAS_ADDRESS : 0;
	while (protobuf_next(&message, &field)) {
		if (field.number != PPROF_LOCATION_LINE)
			continue;
		if (draft.symbol_count == MAX_INLINE_DEPTH)
			return over_limit(
				error_create("a location passes the limit of %d inlined functions",
					     MAX_INLINE_DEPTH));
		TRY(read_line(index, field.bytes, &symbols[draft.symbol_count++]));
	}
	if (!draft.module && draft.symbol_count == 1 && symbols[0].function &&
	    is_marker_name(symbols[0].function))
		draft.kind = FRAME_MARKER;
	*frame = catalog_frame(&index->importer->catalog, &draft);
	return NULL;
}

struct error *pprof_frame(struct pprof_index *index, uint64_t location, const struct frame **frame)
{
	union dictionary_value *known = DICTIONARY_AT(&index->importer->cache, location);

	*frame = known->constant;
	if (!*frame)
		TRY(make_frame(index, location, frame));
	known->constant = *frame;
	return NULL;
}
