/*
 * Reads the JSON of V8's CPU profiles: the one of a .cpuprofile, or those in a trace of Chrome,
 * where each comes in chunks.
 */
#include <math.h>

#include "formats/json_profile.h"
#include "formats/v8_profile.h"

#define MAX_MICROSECONDS 1e15

/* Towards the limit on memory: a node with room to sort it, and the overhead of a profile. */
enum { NODE_SIZE = 2 * sizeof(struct v8_node), PROFILE_SIZE = 4096 };

struct cpuprofile_reader {
	struct importer *importer;
	LIST_OF(struct v8_profile) profiles;
	size_t listed_size;
	struct dictionary indexes; /* in that list, plus 1, by the pid and id of a trace's events */
	struct dictionary thread_names; /* by pid and tid */
	struct json_frames frames;

	/* Members come in any order, so each is kept here until its object ends. */
	struct v8_profile chunk;
	struct {
		double id;
		double parent;
		double hits;
		size_t first_call; /* its calls follow in the chunk, and lack their caller so far */
		double line;	   /* these two count from 0 */
		double column;
	} node;
	struct {
		struct buffer name;
		struct buffer id;
		struct buffer thread_name;
		double pid;
		double tid;
	} event;

	/* Of the profile whose samples are being yielded. */
	size_t next_profile;
	struct thread thread;
	struct v8_walk walk;
};

static size_t profile_size(const struct v8_profile *profile)
{
	return profile->nodes.count * NODE_SIZE + profile->calls.count * sizeof(struct v8_call) +
	       profile->samples.size + profile->steps.size;
}

static size_t kept_size(const void *context)
{
	const struct cpuprofile_reader *reader = context;

	return reader->listed_size + profile_size(&reader->chunk) + reader->indexes.arena.size +
	       2 * reader->thread_names.arena.size + json_frames_size(&reader->frames);
}

static struct error *read_id(double number, uint32_t *id)
{
	return json_to_index(number, id) ?
		       NULL :
		       error_create("the id of a node is missing, or is no whole number");
}

static struct error *take_child(void *context, const struct json_value *value)
{
	struct cpuprofile_reader *reader = context;

	return read_id(value->number, &PUSH(&reader->chunk.calls)->callee);
}

static void begin_node(struct cpuprofile_reader *reader)
{
	reader->node.id = reader->node.parent = reader->node.line = reader->node.column = -1;
	reader->node.hits = 0;
	reader->node.first_call = reader->chunk.calls.count;
}

static struct error *take_node(void *context, const struct json_value *value UNUSED)
{
	struct cpuprofile_reader *reader = context;
	struct v8_profile *chunk = &reader->chunk;
	struct v8_node node = { 0 };
	uint32_t parent;

	TRY(read_id(reader->node.id, &node.id));
	json_to_index(reader->node.hits, &node.hits);
	if (text_is(cursor_over(reader->frames.name.bytes, reader->frames.name.size),
		    "(garbage collector)")) {
		reader->frames.name.size = 0;
		buffer_add_text(&reader->frames.name, MARKER_GC);
	}
	TRY(json_frames_add(&reader->frames, reader->node.line + 1, reader->node.column + 1,
			    &node.function));
	*PUSH(&chunk->nodes) = node;
	for (size_t i = reader->node.first_call; i < chunk->calls.count; i++)
		chunk->calls.items[i].caller = node.id;
	if (json_to_index(reader->node.parent, &parent))
		*PUSH(&chunk->calls) = (struct v8_call){ parent, node.id };
	begin_node(reader);
	return NULL;
}

static struct error *take_sample(void *context, const struct json_value *value)
{
	struct v8_profile *chunk = &((struct cpuprofile_reader *)context)->chunk;
	uint32_t id = 0;

	TRY(read_id(value->number, &id));
	buffer_add_uleb(&chunk->samples, id);
	chunk->sample_count++;
	return NULL;
}

static struct error *take_step(void *context, const struct json_value *value)
{
	struct v8_profile *chunk = &((struct cpuprofile_reader *)context)->chunk;

	if (fabs(value->number) > MAX_MICROSECONDS)
		return error_create("a time is too large");
	v8_profile_add_step(chunk, value->number);
	return NULL;
}

static struct error *take_start(void *context, const struct json_value *value)
{
	if (fabs(value->number) <= MAX_MICROSECONDS)
		((struct cpuprofile_reader *)context)->chunk.start = value->number;
	return NULL;
}

static int32_t read_task_id(double number)
{
	uint32_t id;

	return json_to_index(number, &id) && id <= INT32_MAX ? (int32_t)id : UNKNOWN_ID;
}

/* Makes a new profile of the chunk. */
static void list_chunk(struct cpuprofile_reader *reader)
{
	reader->listed_size += profile_size(&reader->chunk) + PROFILE_SIZE;
	reader->chunk.pid = read_task_id(reader->event.pid);
	reader->chunk.tid = read_task_id(reader->event.tid);
	*PUSH(&reader->profiles) = reader->chunk;
	reader->chunk = (struct v8_profile){ 0 };
}

/* Only a profile's first event has the profiled thread's id. Later ones have that of V8's own. */
static void take_chunk(struct cpuprofile_reader *reader, bool is_first)
{
	struct buffer *key = &reader->event.id;

	buffer_add(key, &reader->event.pid, sizeof(reader->event.pid));
	uint64_t *index = &dictionary_at(&reader->indexes, key->bytes, key->size)->number;

	if (is_first || !*index) {
		list_chunk(reader);
		*index = reader->profiles.count;
	} else {
		reader->listed_size += profile_size(&reader->chunk);
		v8_profile_append(&reader->profiles.items[*index - 1], &reader->chunk);
	}
}

static union dictionary_value *thread_name(struct cpuprofile_reader *reader, int32_t pid,
					   int32_t tid)
{
	return DICTIONARY_AT(&reader->thread_names, (uint32_t)pid, (uint32_t)tid);
}

static void name_thread(struct cpuprofile_reader *reader)
{
	const char *name = buffer_text(&reader->event.thread_name);

	thread_name(reader, read_task_id(reader->event.pid), read_task_id(reader->event.tid))
		->constant = catalog_text(&reader->frames.catalog, name);
}

static void begin_event(struct cpuprofile_reader *reader)
{
	v8_profile_deinit(&reader->chunk);
	reader->chunk = (struct v8_profile){ 0 };
	reader->event.name.size = reader->event.id.size = reader->event.thread_name.size = 0;
	reader->event.pid = reader->event.tid = UNKNOWN_ID;
	begin_node(reader);
}

static struct error *take_event(void *context, const struct json_value *value UNUSED)
{
	struct cpuprofile_reader *reader = context;
	const char *name = buffer_text(&reader->event.name);

	if (!strcmp(name, "Profile") || !strcmp(name, "CpuProfile"))
		take_chunk(reader, true);
	else if (!strcmp(name, "ProfileChunk"))
		take_chunk(reader, false);
	else if (!strcmp(name, "thread_name"))
		name_thread(reader);
	begin_event(reader);
	return NULL;
}

static struct error *refuse_heap(void *context UNUSED, const struct json_value *value UNUSED)
{
	return error_advise(
		error_create("this is a heap profile of V8, or a CPU profile from before 2016"),
		"Open it in Chrome's DevTools. For CPU time, run: node --cpu-prof");
}

#define FIELD(name) .offset = offsetof(struct cpuprofile_reader, name)

static const struct json_member call_frame[] = {
	{ "functionName", JSON_TEXT, FIELD(frames.name) },
	{ "url", JSON_TEXT, FIELD(frames.file) },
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

static const struct json_member node_element = { NULL, JSON_OBJECT, .take = take_node,
						 .members = node_members };
static const struct json_member sample_element = { .type = JSON_NUMBER, .take = take_sample };
static const struct json_member step = { .type = JSON_NUMBER, .take = take_step };
static const struct json_member chunk_members[] = {
	{ "nodes", JSON_ARRAY, .members = &node_element },
	{ "samples", JSON_ARRAY, .members = &sample_element },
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
	{ "nodes", JSON_ARRAY, .members = &node_element },
	{ "samples", JSON_ARRAY, .members = &sample_element },
	{ "timeDeltas", JSON_ARRAY, .members = &step },
	{ "startTime", JSON_NUMBER, .take = take_start, .is_loose = true },
	{ "traceEvents", JSON_ARRAY, .members = &event },
	{ "head", JSON_OBJECT, .take = refuse_heap, .is_loose = true },
	{ "snapshot", JSON_OBJECT, .take = refuse_heap, .is_loose = true },
	{ 0 },
};

struct cpuprofile_reader *cpuprofile_create(struct importer *importer, struct json_schema *schema)
{
	struct cpuprofile_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->importer = importer;
	reader->frames.has_start_lines = true;
	begin_event(reader);
	*schema = (struct json_schema){ root, &event, reader, kept_size };
	return reader;
}

void cpuprofile_destroy(struct cpuprofile_reader *reader)
{
	for (size_t i = 0; i < reader->profiles.count; i++)
		v8_profile_deinit(&reader->profiles.items[i]);
	free(reader->profiles.items);
	dictionary_deinit(&reader->indexes);
	dictionary_deinit(&reader->thread_names);
	json_frames_deinit(&reader->frames);
	v8_profile_deinit(&reader->chunk);
	buffer_deinit(&reader->event.name);
	buffer_deinit(&reader->event.id);
	buffer_deinit(&reader->event.thread_name);
	free(reader);
}

struct error *cpuprofile_begin(struct cpuprofile_reader *reader, bool *has_profiles)
{
	struct header *header = &reader->importer->header;

	if (reader->chunk.nodes.count || reader->chunk.sample_count) /* those of a .cpuprofile */
		list_chunk(reader);
	*has_profiles = reader->profiles.count > 0;
	header->backend = "V8";
	header->mode = MODE_WALL;
	header->period = 1;
	for (size_t i = 0; i < reader->profiles.count; i++) {
		const struct v8_profile *profile = &reader->profiles.items[i];

		if (profile->sample_count != profile->step_count)
			return json_damage(error_create("it has %zu samples, but %zu timeDeltas",
							profile->sample_count,
							profile->step_count));
		if (!profile->sample_count || header->timed)
			continue;
		header->timed = true;
		header->unit = UNIT_NANOSECONDS;
		header->period = v8_profile_period(profile);
		header->rate = rate_of_period(header->period);
	}
	return NULL;
}

struct error *cpuprofile_read_sample(struct cpuprofile_reader *reader, bool *found)
{
	struct v8_walk *walk = &reader->walk;

	for (;;) {
		if (walk->profile)
			TRY(v8_walk_read_sample(walk, found));
		if (*found || reader->next_profile == reader->profiles.count)
			break;

		struct v8_profile *profile = &reader->profiles.items[reader->next_profile++];

		reader->thread = (struct thread){
			.comm = thread_name(reader, profile->pid, profile->tid)->constant,
			.pid = profile->pid,
			.tid = profile->tid,
		};
		TRY(v8_walk_begin(walk, reader->importer, profile, &reader->frames));
	}
	reader->importer->thread = reader->thread;
	return NULL;
}
