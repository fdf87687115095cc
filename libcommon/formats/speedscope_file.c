#include "formats/speedscope_file.h"

#include <stdlib.h>

#include "base/clock.h"
#include "formats/text.h"

/* The members of an object come in any order, so each is kept here until its object ends. */
struct speedscope_parser {
	struct speedscope_file *file;

	struct speedscope_profile profile;
	size_t event_count;
	struct buffer profile_name;
	struct buffer unit;

	struct {
		struct buffer name;
		struct buffer file;
		double line;
		double column;
	} frame;

	struct {
		struct buffer type;
		double frame;
		double at;
	} event;
};

static size_t kept_size(const void *context)
{
	const struct speedscope_file *file = ((const struct speedscope_parser *)context)->file;

	return file->profiles.count * sizeof(struct speedscope_profile) + file->codes.size +
	       file->frame_list.count * sizeof(struct json_frame *) +
	       file->values.count * sizeof(double) + json_frames_size(&file->frames);
}

static struct error *take_frame(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_parser *parser = context;
	struct speedscope_file *file = parser->file;

	TRY(json_frames_add(&file->frames, &parser->frame.name, &parser->frame.file,
			    parser->frame.line, parser->frame.column, PUSH(&file->frame_list)));
	parser->frame.line = parser->frame.column = 0;
	return NULL;
}

static struct error *read_index(double number, uint32_t *index)
{
	return json_to_index(number, index) ?
		       NULL :
		       error_create("the index of a frame is missing, or is no whole number");
}

static struct error *take_stack_frame(void *context, const struct json_value *value)
{
	uint32_t index = 0;

	TRY(read_index(value->number, &index));
	buffer_add_uleb(&((struct speedscope_parser *)context)->file->codes, (uint64_t)index + 1);
	return NULL;
}

static struct error *take_stack(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_parser *parser = context;

	buffer_add_uleb(&parser->file->codes, 0);
	parser->profile.stack_count++;
	return NULL;
}

static struct error *take_weight(void *context, const struct json_value *value)
{
	*PUSH(&((struct speedscope_parser *)context)->file->values) = value->number;
	return value->number < 0 ? error_create("a weight is negative") : NULL;
}

static struct error *take_event(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_parser *parser = context;
	const char *type = buffer_text(&parser->event.type);
	bool closes = !strcmp(type, "C");
	uint32_t index = 0;

	if (!closes && strcmp(type, "O") != 0)
		return error_create("the type of an event is neither \"O\" nor \"C\"");
	TRY(read_index(parser->event.frame, &index));
	buffer_add_uleb(&parser->file->codes, 2 * (uint64_t)index + closes);
	*PUSH(&parser->file->values) = parser->event.at;
	parser->event_count++;
	parser->event.type.size = 0;
	parser->event.frame = -1;
	return NULL;
}

static struct error *set_unit(struct speedscope_profile *profile, const char *name)
{
	static const struct {
		const char *name;
		const char *unit;
		double scale;
	} units[] = {
		{ "none", UNIT_SAMPLES, 1 },
		{ "bytes", UNIT_BYTES, 1 },
		{ "nanoseconds", UNIT_NANOSECONDS, 1 },
		{ "microseconds", UNIT_NANOSECONDS, MICROSECOND },
		{ "milliseconds", UNIT_NANOSECONDS, MILLISECOND },
		{ "seconds", UNIT_NANOSECONDS, SECOND },
	};

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (!strcmp(*name ? name : "none", units[i].name)) {
			profile->unit = units[i].unit;
			profile->scale = units[i].scale;
			return NULL;
		}
	}
	return error_create("\"%.40s\" is none of speedscope's units", name);
}

static struct error *take_profile(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_parser *parser = context;
	struct speedscope_file *file = parser->file;
	struct speedscope_profile *profile = &parser->profile;

	profile->name = catalog_text(&file->frames.catalog, buffer_text(&parser->profile_name));
	profile->is_evented = parser->event_count > 0;
	profile->end_code = file->codes.size;
	profile->value_count = file->values.count - profile->first_value;
	TRY(set_unit(profile, buffer_text(&parser->unit)));
	if (profile->is_evented && profile->stack_count)
		return error_create("a profile has both samples and events");
	if (profile->value_count != profile->stack_count + parser->event_count)
		return error_create("a profile has %zu samples, but %zu weights",
				    profile->stack_count,
				    profile->value_count - parser->event_count);
	*PUSH(&file->profiles) = *profile;
	*profile = (struct speedscope_profile){ .first_code = file->codes.size,
						.first_value = file->values.count };
	parser->event_count = parser->profile_name.size = parser->unit.size = 0;
	return NULL;
}

#define FIELD(name) .offset = offsetof(struct speedscope_parser, name)

static const struct json_member frame_members[] = {
	{ "name", JSON_TEXT, FIELD(frame.name) },
	{ "file", JSON_TEXT, FIELD(frame.file) },
	{ "line", JSON_NUMBER, FIELD(frame.line), .is_loose = true },
	{ "col", JSON_NUMBER, FIELD(frame.column), .is_loose = true },
	{ 0 },
};

static const struct json_member frame = { NULL, JSON_OBJECT, .take = take_frame,
					  .members = frame_members };
static const struct json_member shared[] = { { "frames", JSON_ARRAY, .members = &frame }, { 0 } };

static const struct json_member event_members[] = {
	{ "type", JSON_TEXT, FIELD(event.type) },
	{ "frame", JSON_NUMBER, FIELD(event.frame) },
	{ "at", JSON_NUMBER, FIELD(event.at) },
	{ 0 },
};

static const struct json_member event = { NULL, JSON_OBJECT, .take = take_event,
					  .members = event_members };
static const struct json_member stack_frame = { .type = JSON_NUMBER, .take = take_stack_frame };
static const struct json_member stack = { NULL, JSON_ARRAY, .take = take_stack,
					  .members = &stack_frame };
static const struct json_member weight = { .type = JSON_NUMBER, .take = take_weight };
static const struct json_member profile_members[] = {
	{ "name", JSON_TEXT, FIELD(profile_name) },   { "unit", JSON_TEXT, FIELD(unit) },
	{ "samples", JSON_ARRAY, .members = &stack }, { "weights", JSON_ARRAY, .members = &weight },
	{ "events", JSON_ARRAY, .members = &event },  { 0 },
};

static const struct json_member profile = { NULL, JSON_OBJECT, .take = take_profile,
					    .members = profile_members };
static const struct json_member root[] = {
	{ "shared", JSON_OBJECT, .members = shared, .is_loose = true },
	{ "profiles", JSON_ARRAY, .members = &profile, .is_loose = true },
	{ 0 },
};

struct json_schema speedscope_file_schema(struct speedscope_file *file)
{
	file->parser = memory_allocate(1, sizeof(*file->parser));
	file->parser->file = file;
	file->parser->event.frame = -1;
	return (struct json_schema){ root, NULL, file->parser, kept_size };
}

void speedscope_file_deinit(struct speedscope_file *file)
{
	struct speedscope_parser *parser = file->parser;

	free(file->profiles.items);
	free(file->frame_list.items);
	json_frames_deinit(&file->frames);
	buffer_deinit(&file->codes);
	free(file->values.items);
	if (!parser)
		return;
	buffer_deinit(&parser->profile_name);
	buffer_deinit(&parser->unit);
	buffer_deinit(&parser->frame.name);
	buffer_deinit(&parser->frame.file);
	buffer_deinit(&parser->event.type);
	free(parser);
}
