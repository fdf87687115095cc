/*
 * The mappings are kept as the text that they are, which is a fifth of the size of their numbers.
 * Each is a step from the one before, so the decoder's state is saved at intervals.
 */
#include "runtimes/v8/source_map.h"

#include <stdlib.h>

#include "base/arena.h"
#include "formats/json.h"
#include "formats/text.h"
#include "runtimes/v8/url.h"

enum { SEGMENTS_PER_CHECKPOINT = 64, VLQ_DIGIT_BITS = 5, VLQ_CONTINUES = 1 << VLQ_DIGIT_BITS };
enum { MAX_MAP_SIZE = 32 << 20 };

/* The fields of a segment, of which it has the first, the first four, or all. */
enum { COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, FIELD_COUNT };

/* At one segment of the mappings. */
struct decoder {
	struct cursor rest;
	uint32_t line;
	uint32_t fields[FIELD_COUNT];
	uint32_t field_count;
};

struct source_map {
	struct arena arena;
	LIST_OF(const char *) sources;
	LIST_OF(const char *) names;
	LIST_OF(struct decoder) checkpoints;

	/* While it is read. An index map has many sections, and any other is one. */
	const char *path;
	struct buffer root;
	struct decoder section; /* before its first segment */
	double offset_line, offset_column;
};

static uint32_t take_number(struct cursor *text)
{
	uint64_t zigzag = 0;
	int digit = VLQ_CONTINUES;

	for (unsigned shift = 0; digit & VLQ_CONTINUES; shift += VLQ_DIGIT_BITS) {
		digit = base64_value(cursor_u8(text));
		if (digit < 0 || shift >= 32) {
			cursor_fail(text);
			return 0;
		}
		zigzag |= (uint64_t)(digit & (VLQ_CONTINUES - 1)) << shift;
	}
	return (uint32_t)(zigzag & 1 ? -(zigzag >> 1) : zigzag >> 1);
}

static bool is_at_separator(struct cursor text)
{
	return text_is_empty(text) || text_begins(text, ",") || text_begins(text, ";");
}

/* Returns false at the end, and then `rest` has failed if that was not the end of the text. */
static bool advance(struct decoder *decoder)
{
	while (cursor_left(&decoder->rest) && is_at_separator(decoder->rest)) {
		if (cursor_u8(&decoder->rest) == ';') {
			decoder->line++;
			decoder->fields[COLUMN] = 0;
		}
	}
	for (decoder->field_count = 0; !is_at_separator(decoder->rest); decoder->field_count++) {
		if (decoder->field_count == FIELD_COUNT)
			cursor_fail(&decoder->rest);
		else
			decoder->fields[decoder->field_count] += take_number(&decoder->rest);
	}
	return decoder->field_count && !decoder->rest.failed;
}

size_t source_map_size(const struct source_map *map)
{
	return map->arena.size + (map->sources.count + map->names.count) * sizeof(char *) +
	       map->checkpoints.count * sizeof(struct decoder);
}

static struct error *check_size(const struct source_map *map)
{
	return source_map_size(map) > MAX_MAP_SIZE ?
		       error_create("it passes the limit of %d MiB", MAX_MAP_SIZE >> 20) :
		       NULL;
}

static const char *copy_text(struct source_map *map, struct cursor text)
{
	return arena_copy_text(&map->arena, (const char *)text.next, cursor_left(&text));
}

static struct error *take_source(void *context, const struct json_value *value)
{
	struct source_map *map = context;

	*PUSH(&map->sources) = copy_text(map, value->text);
	return check_size(map);
}

static struct error *take_name(void *context, const struct json_value *value)
{
	struct source_map *map = context;

	*PUSH(&map->names) = copy_text(map, value->text);
	return check_size(map);
}

static struct error *take_mappings(void *context, const struct json_value *value)
{
	struct source_map *map = context;

	map->section.rest = cursor_over(copy_text(map, value->text), cursor_left(&value->text));
	return check_size(map);
}

static struct error *locate_source(struct source_map *map, const char **source)
{
	const char *root = buffer_text(&map->root);
	AUTO_FREE char *url = text_format(
		"%s%s%s", root, *root && root[strlen(root) - 1] != '/' ? "/" : "", *source);
	AUTO_FREE char *path = url_to_path(url, map->path);

	*source = copy_text(map, text_over(path));
	return check_size(map);
}

static struct error *end_section(void *context, const struct json_value *value UNUSED)
{
	struct source_map *map = context;
	struct decoder decoder = map->section;

	for (size_t i = decoder.fields[SOURCE]; i < map->sources.count; i++)
		TRY(locate_source(map, &map->sources.items[i]));
	if (!json_to_index(map->offset_line, &decoder.line) ||
	    !json_to_index(map->offset_column, &decoder.fields[COLUMN]))
		return error_create("a section has a bad offset");
	for (size_t i = 0; advance(&decoder); i++)
		if (i % SEGMENTS_PER_CHECKPOINT == 0)
			*PUSH(&map->checkpoints) = decoder;
	if (decoder.rest.failed)
		return error_create("its mappings are damaged");
	map->root.size = 0;
	map->section = (struct decoder){ .rest = text_over(""),
					 .fields[SOURCE] = (uint32_t)map->sources.count,
					 .fields[NAME] = (uint32_t)map->names.count };
	return check_size(map);
}

#define AT(field) .offset = offsetof(struct source_map, field)

static const struct json_member source_element = { .type = JSON_TEXT, .take = take_source };
static const struct json_member name_element = { .type = JSON_TEXT, .take = take_name };
static const struct json_member map_members[] = {
	{ "sourceRoot", JSON_TEXT, AT(root) },
	{ "sources", JSON_ARRAY, .members = &source_element },
	{ "names", JSON_ARRAY, .members = &name_element },
	{ "mappings", JSON_TEXT, .take = take_mappings },
	{ 0 },
};
static const struct json_member offset_members[] = {
	{ "line", JSON_NUMBER, AT(offset_line) },
	{ "column", JSON_NUMBER, AT(offset_column) },
	{ 0 },
};
static const struct json_member section_members[] = {
	{ "offset", JSON_OBJECT, .members = offset_members },
	{ "map", JSON_OBJECT, .members = map_members },
	{ 0 },
};
static const struct json_member section_element = { .type = JSON_OBJECT,
						    .take = end_section,
						    .members = section_members };
static const struct json_member index_members[] = {
	{ "sections", JSON_ARRAY, .members = &section_element },
	{ 0 },
};

/* The map has a lower limit of its own. */
static size_t no_size(const void *context UNUSED)
{
	return 0;
}

struct error *source_map_read(struct source *source, const char *path, struct source_map **result)
{
	AUTO(source_map) map = memory_allocate(1, sizeof(*map));
	const struct json_schema schemas[] = { { map_members, NULL, map, no_size },
					       { index_members, NULL, map, no_size } };

	map->path = path;
	map->section.rest = text_over("");
	TRY(json_read(source, schemas, COUNT_OF(schemas)));
	TRY(end_section(map, NULL));
	*result = TAKE(map);
	return NULL;
}

void source_map_destroy(struct source_map *map)
{
	if (!map)
		return;
	arena_deinit(&map->arena);
	buffer_deinit(&map->root);
	free(map->sources.items);
	free(map->names.items);
	free(map->checkpoints.items);
	free(map);
}

static bool is_past(const struct decoder *decoder, struct text_place place)
{
	return decoder->line != place.line ? decoder->line > place.line :
					     decoder->fields[COLUMN] > place.column;
}

bool source_map_find(const struct source_map *map, struct text_place generated,
		     struct original_place *original)
{
	size_t low = 0;

	for (size_t high = map->checkpoints.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (is_past(&map->checkpoints.items[middle], generated))
			high = middle;
		else
			low = middle + 1;
	}
	if (!low)
		return false;

	struct decoder found = map->checkpoints.items[low - 1];
	const uint32_t *fields = found.fields;

	for (struct decoder next = found; advance(&next) && !is_past(&next, generated);)
		found = next;
	if (found.line != generated.line || found.field_count <= ORIGINAL_COLUMN ||
	    fields[SOURCE] >= map->sources.count)
		return false;

	bool has_name = found.field_count > NAME && fields[NAME] < map->names.count &&
			fields[COLUMN] == generated.column;

	*original = (struct original_place){ map->sources.items[fields[SOURCE]],
					     { fields[ORIGINAL_LINE], fields[ORIGINAL_COLUMN] },
					     has_name ? map->names.items[fields[NAME]] : NULL };
	return true;
}
