#include "formats/v8_profiles.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "formats/text.h"

/* A node, with the room to sort it; and a profile, with the least of its lists. */
enum { NODE_SIZE = 2 * sizeof(struct v8_node), PROFILE_SIZE = 4096 };

#define MAX_MICROSECONDS 1e15

/* The members of an object come in any order, so each is kept here until its object ends. */
struct v8_parser {
	struct v8_profiles *profiles;
	struct dictionary indexes; /* in the list, plus 1, by the pid and id of a trace's events */
	size_t listed_size;
	struct v8_profile chunk;

	struct {
		double id;
		double parent;
		double hits;
		size_t first_call; /* its calls follow in the chunk, and lack their caller so far */
		struct buffer name;
		struct buffer url;
		double line; /* these two count from 0 */
		double column;
	} node;

	struct {
		struct buffer name;
		struct buffer id;
		struct buffer thread_name;
		double pid;
		double tid;
	} event;
};

static void v8_profile_deinit(struct v8_profile *profile)
{
	free(profile->nodes.items);
	free(profile->calls.items);
	buffer_deinit(&profile->samples);
	buffer_deinit(&profile->steps);
}

static size_t profile_size(const struct v8_profile *profile)
{
	return profile->nodes.count * NODE_SIZE + profile->calls.count * sizeof(struct v8_call) +
	       profile->samples.size + profile->steps.size;
}

static size_t kept_size(const void *context)
{
	const struct v8_parser *parser = context;

	return parser->listed_size + profile_size(&parser->chunk) + parser->indexes.arena.size +
	       2 * parser->profiles->thread_names.arena.size +
	       json_frames_size(&parser->profiles->frames);
}

static struct error *read_id(double number, uint32_t *id)
{
	return json_to_index(number, id) ?
		       NULL :
		       error_create("the id of a node is missing, or is no whole number");
}

static struct error *take_child(void *context, const struct json_value *value)
{
	struct v8_parser *parser = context;

	return read_id(value->number, &PUSH(&parser->chunk.calls)->callee);
}

static void begin_node(struct v8_parser *parser)
{
	parser->node.id = parser->node.parent = parser->node.line = parser->node.column = -1;
	parser->node.hits = 0;
	parser->node.first_call = parser->chunk.calls.count;
}

static struct error *take_node(void *context, const struct json_value *value UNUSED)
{
	struct v8_parser *parser = context;
	struct v8_profile *chunk = &parser->chunk;
	struct v8_node node = { 0 };
	uint32_t parent;

	TRY(read_id(parser->node.id, &node.id));
	json_to_index(parser->node.hits, &node.hits);
	if (text_is(cursor_over(parser->node.name.bytes, parser->node.name.size),
		    "(garbage collector)")) {
		parser->node.name.size = 0;
		buffer_add_text(&parser->node.name, MARKER_GC);
	}
	TRY(json_frames_add(&parser->profiles->frames, &parser->node.name, &parser->node.url,
			    parser->node.line + 1, parser->node.column + 1, &node.function));
	*PUSH(&chunk->nodes) = node;
	for (size_t i = parser->node.first_call; i < chunk->calls.count; i++)
		chunk->calls.items[i].caller = node.id;
	if (json_to_index(parser->node.parent, &parent))
		*PUSH(&chunk->calls) = (struct v8_call){ parent, node.id };
	begin_node(parser);
	return NULL;
}

static struct error *take_sample(void *context, const struct json_value *value)
{
	struct v8_profile *chunk = &((struct v8_parser *)context)->chunk;
	uint32_t id = 0;

	TRY(read_id(value->number, &id));
	buffer_add_uleb(&chunk->samples, id);
	chunk->sample_count++;
	return NULL;
}

/* The lowest bit is set for nanoseconds. Otherwise it is microseconds, which take less room. */
static struct error *take_step(void *context, const struct json_value *value)
{
	struct v8_profile *chunk = &((struct v8_parser *)context)->chunk;
	uint32_t whole;

	if (fabs(value->number) > MAX_MICROSECONDS)
		return error_create("a time is too large");
	buffer_add_uleb(&chunk->steps,
			json_to_index(value->number, &whole) ?
				(uint64_t)whole << 1 :
				(uint64_t)llround(value->number * MICROSECOND) << 1 | 1);
	chunk->step_count++;
	return NULL;
}

int64_t v8_read_step(struct cursor *steps)
{
	int64_t code = (int64_t)cursor_uleb(steps);

	return code & 1 ? code >> 1 : (code >> 1) * MICROSECOND;
}

static struct error *take_start(void *context, const struct json_value *value)
{
	if (fabs(value->number) <= MAX_MICROSECONDS)
		((struct v8_parser *)context)->chunk.start = value->number;
	return NULL;
}

static void append_chunk(struct v8_profile *profile, const struct v8_profile *chunk)
{
	for (size_t i = 0; i < chunk->nodes.count; i++)
		*PUSH(&profile->nodes) = chunk->nodes.items[i];
	for (size_t i = 0; i < chunk->calls.count; i++)
		*PUSH(&profile->calls) = chunk->calls.items[i];
	buffer_add(&profile->samples, chunk->samples.bytes, chunk->samples.size);
	buffer_add(&profile->steps, chunk->steps.bytes, chunk->steps.size);
	profile->sample_count += chunk->sample_count;
	profile->step_count += chunk->step_count;
}

static int32_t read_task_id(double number)
{
	uint32_t id;

	return json_to_index(number, &id) && id <= INT32_MAX ? (int32_t)id : UNKNOWN_ID;
}

/* Makes a new profile of the chunk. */
static void list_chunk(struct v8_parser *parser)
{
	parser->listed_size += profile_size(&parser->chunk) + PROFILE_SIZE;
	parser->chunk.pid = read_task_id(parser->event.pid);
	parser->chunk.tid = read_task_id(parser->event.tid);
	*PUSH(&parser->profiles->list) = parser->chunk;
	parser->chunk = (struct v8_profile){ 0 };
}

/* Only the event that begins a profile is on its thread. The chunks come from V8's own. */
static void take_chunk(struct v8_parser *parser, bool is_first)
{
	struct buffer *key = &parser->event.id;

	buffer_add(key, &parser->event.pid, sizeof(parser->event.pid));
	uint64_t *index = &dictionary_at(&parser->indexes, key->bytes, key->size)->number;

	if (is_first || !*index) {
		list_chunk(parser);
		*index = parser->profiles->list.count;
	} else {
		parser->listed_size += profile_size(&parser->chunk);
		append_chunk(&parser->profiles->list.items[*index - 1], &parser->chunk);
	}
}

static void name_thread(struct v8_parser *parser)
{
	struct dictionary *names = &parser->profiles->thread_names;
	const char *name = buffer_text(&parser->event.thread_name);

	DICTIONARY_AT(names, (uint32_t)read_task_id(parser->event.pid),
		      (uint32_t)read_task_id(parser->event.tid))
		->constant = catalog_text(&parser->profiles->frames.catalog, name);
}

static void begin_event(struct v8_parser *parser)
{
	v8_profile_deinit(&parser->chunk);
	parser->chunk = (struct v8_profile){ 0 };
	parser->event.name.size = parser->event.id.size = parser->event.thread_name.size = 0;
	parser->event.pid = parser->event.tid = UNKNOWN_ID;
	begin_node(parser);
}

static struct error *take_event(void *context, const struct json_value *value UNUSED)
{
	struct v8_parser *parser = context;
	const char *name = buffer_text(&parser->event.name);

	if (!strcmp(name, "Profile") || !strcmp(name, "CpuProfile"))
		take_chunk(parser, true);
	else if (!strcmp(name, "ProfileChunk"))
		take_chunk(parser, false);
	else if (!strcmp(name, "thread_name"))
		name_thread(parser);
	begin_event(parser);
	return NULL;
}

static struct error *refuse_heap(void *context UNUSED, const struct json_value *value UNUSED)
{
	return error_advise(
		error_create("this is a heap profile of V8, or a CPU profile from before 2016"),
		"Open it in Chrome's DevTools. For CPU time, run: node --cpu-prof");
}

#define FIELD(name) .offset = offsetof(struct v8_parser, name)

static const struct json_member call_frame[] = {
	{ "functionName", JSON_TEXT, FIELD(node.name) },
	{ "url", JSON_TEXT, FIELD(node.url) },
	{ "lineNumber", JSON_NUMBER, FIELD(node.line) },
	{ "columnNumber", JSON_NUMBER, FIELD(node.column) },
	{ 0 },
};

static const struct json_member child = { .type = JSON_NUMBER, .take = take_child };
static const struct json_member node_members[] = {
	{ "id", JSON_NUMBER, FIELD(node.id) },
	{ "callFrame", JSON_OBJECT, .members = call_frame },
	{ "hitCount", JSON_NUMBER, FIELD(node.hits) },
	{ "children", JSON_ARRAY, .members = &child },
	{ "parent", JSON_NUMBER, FIELD(node.parent) },
	{ 0 },
};

static const struct json_member node = { NULL, JSON_OBJECT, .take = take_node,
					 .members = node_members };
static const struct json_member sample = { .type = JSON_NUMBER, .take = take_sample };
static const struct json_member step = { .type = JSON_NUMBER, .take = take_step };
static const struct json_member chunk_members[] = {
	{ "nodes", JSON_ARRAY, .members = &node },
	{ "samples", JSON_ARRAY, .members = &sample },
	{ "timeDeltas", JSON_ARRAY, .members = &step },
	{ "startTime", JSON_NUMBER, .take = take_start },
	{ 0 },
};

/* A trace has events of every other kind too, whose members may be anything. */
static const struct json_member event_data[] = {
	{ "cpuProfile", JSON_OBJECT, .members = chunk_members, .is_loose = true },
	{ "timeDeltas", JSON_ARRAY, .members = &step, .is_loose = true },
	{ "startTime", JSON_NUMBER, .take = take_start, .is_loose = true },
	{ 0 },
};

static const struct json_member event_arguments[] = {
	{ "data", JSON_OBJECT, .members = event_data, .is_loose = true },
	{ "name", JSON_TEXT, FIELD(event.thread_name), .is_loose = true },
	{ 0 },
};

static const struct json_member event_members[] = {
	{ "args", JSON_OBJECT, .members = event_arguments, .is_loose = true },
	{ "name", JSON_TEXT, FIELD(event.name), .is_loose = true },
	{ "id", JSON_TEXT, FIELD(event.id), .is_loose = true },
	{ "pid", JSON_NUMBER, FIELD(event.pid), .is_loose = true },
	{ "tid", JSON_NUMBER, FIELD(event.tid), .is_loose = true },
	{ 0 },
};

static const struct json_member event = { NULL, JSON_OBJECT, .take = take_event,
					  .members = event_members, .is_loose = true };
static const struct json_member root[] = {
	{ "nodes", JSON_ARRAY, .members = &node },
	{ "samples", JSON_ARRAY, .members = &sample },
	{ "timeDeltas", JSON_ARRAY, .members = &step },
	{ "startTime", JSON_NUMBER, .take = take_start, .is_loose = true },
	{ "traceEvents", JSON_ARRAY, .members = &event },
	{ "head", JSON_OBJECT, .take = refuse_heap, .is_loose = true },
	{ "snapshot", JSON_OBJECT, .take = refuse_heap, .is_loose = true },
	{ 0 },
};

struct json_schema v8_profiles_schema(struct v8_profiles *profiles)
{
	profiles->frames.has_start_lines = true;
	profiles->parser = memory_allocate(1, sizeof(*profiles->parser));
	profiles->parser->profiles = profiles;
	begin_event(profiles->parser);
	return (struct json_schema){ root, &event, profiles->parser, kept_size };
}

void v8_profiles_finish(struct v8_profiles *profiles)
{
	if (profiles->parser->chunk.nodes.count || profiles->parser->chunk.sample_count)
		list_chunk(profiles->parser);
}

void v8_profiles_deinit(struct v8_profiles *profiles)
{
	struct v8_parser *parser = profiles->parser;

	for (size_t i = 0; i < profiles->list.count; i++)
		v8_profile_deinit(&profiles->list.items[i]);
	free(profiles->list.items);
	json_frames_deinit(&profiles->frames);
	dictionary_deinit(&profiles->thread_names);
	if (!parser)
		return;
	dictionary_deinit(&parser->indexes);
	v8_profile_deinit(&parser->chunk);
	buffer_deinit(&parser->node.name);
	buffer_deinit(&parser->node.url);
	buffer_deinit(&parser->event.name);
	buffer_deinit(&parser->event.id);
	buffer_deinit(&parser->event.thread_name);
	free(parser);
}
