/*
 * V8's CPU profiles as they were saved: the one of a .cpuprofile, or those in a trace of Chrome,
 * where each comes in chunks. A profile is a tree of calls, and a list of its nodes as samples.
 * They are weighed and stacked as speedscope does it.
 */
#include <inttypes.h>
#include <math.h>

#include "formats/json_frames.h"
#include "formats/json_profile.h"

#define MAX_MICROSECONDS 1e15

struct v8_node {
	uint32_t id;
	uint32_t hits;
	struct json_frame *function;
	/* The rest is set once the whole profile is there. */
	struct v8_node *parent;
	const struct frame *frame; /* NULL for V8's root, which is no function */
	uint32_t depth;		   /* at which it was last on a stack; or 0 */
	enum { V8_FUNCTION, V8_IDLE, V8_STACKLESS } role;
};

/* A node may name its children, or its parent. */
struct v8_call {
	uint32_t caller;
	uint32_t callee;
};

struct v8_profile {
	int32_t pid;  /* or UNKNOWN_ID */
	int32_t tid;  /* likewise */
	double start; /* in microseconds */
	LIST_OF(struct v8_node) nodes;
	LIST_OF(struct v8_call) calls;
	struct buffer samples; /* the ids of nodes, as varints */
	struct buffer steps;   /* the time to each from the one before; see read_step() */
	size_t sample_count;
	size_t step_count;
};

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
	struct v8_profile *profile;
	struct thread thread;
	size_t next_node; /* if it has only counts of hits */
	struct cursor samples;
	struct cursor steps;
	int64_t clock; /* what V8 gave as the time of the next sample */
	int64_t time;  /* when the one before ended */

	/* Of the run at hand, whose samples all have one node. */
	size_t left_in_run;
	int64_t run_end;
	size_t depth;
	unsigned flags;
	bool is_idle;
	const struct v8_node *path[MAX_STACK_DEPTH]; /* the node of each of the importer's frames */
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

/* The lowest bit is set for nanoseconds. Otherwise it is microseconds, which take less room. */
static struct error *take_step(void *context, const struct json_value *value)
{
	struct v8_profile *chunk = &((struct cpuprofile_reader *)context)->chunk;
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

/* In nanoseconds. V8's clock can run backwards. */
static int64_t read_step(struct cursor *steps)
{
	int64_t code = (int64_t)cursor_uleb(steps);

	return code & 1 ? code >> 1 : (code >> 1) * MICROSECOND;
}

static struct error *take_start(void *context, const struct json_value *value)
{
	if (fabs(value->number) <= MAX_MICROSECONDS)
		((struct cpuprofile_reader *)context)->chunk.start = value->number;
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
		append_chunk(&reader->profiles.items[*index - 1], &reader->chunk);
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

/* The usual time between two samples, from the first few. */
static uint64_t estimate_period(const struct v8_profile *profile)
{
	enum { MAX_STEPS = 1000 };
	struct cursor steps = cursor_over(profile->steps.bytes, profile->steps.size);
	int64_t sum = 0;
	int64_t count = 0;

	read_step(&steps); /* that one is the time that it took to start */
	for (; cursor_left(&steps) && count < MAX_STEPS; count++)
		sum = time_add(sum, read_step(&steps));
	return sum > 0 ? (uint64_t)(sum / count) : 0;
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
		header->period = estimate_period(profile);
		header->rate = rate_of_period(header->period);
	}
	return NULL;
}

static int compare_ids(const void *first, const void *second)
{
	const struct v8_node *left = first;
	const struct v8_node *right = second;

	return COMPARE(left->id, right->id);
}

/* The nodes have been sorted. V8 numbers them without gaps, so there is seldom need to search. */
static struct v8_node *find_node(const struct v8_profile *profile, uint32_t id)
{
	struct v8_node *nodes = profile->nodes.items;
	size_t count = profile->nodes.count;

	if (!nodes)
		return NULL;
	size_t guess = (size_t)id - nodes[0].id;

	if (guess < count && nodes[guess].id == id)
		return &nodes[guess];
	return bsearch(&(struct v8_node){ .id = id }, nodes, count, sizeof(*nodes), compare_ids);
}

static struct error *missing_node(uint32_t id)
{
	return json_damage(error_create("it refers to a node %" PRIu32 " that it lacks", id));
}

static void assign_role(struct v8_node *node)
{
	if (!node->frame || (node->parent && node->parent->frame))
		return;
	if (!strcmp(node->frame->name, "(idle)"))
		node->role = V8_IDLE;
	if (!strcmp(node->frame->name, MARKER_GC) || !strcmp(node->frame->name, "(program)"))
		node->role = V8_STACKLESS;
}

static struct error *link_nodes(struct v8_profile *profile, struct json_frames *frames)
{
	struct v8_node *nodes = profile->nodes.items;

	if (!nodes)
		return NULL;
	SORT(nodes, profile->nodes.count, compare_ids);
	for (size_t i = 0; i < profile->calls.count; i++) {
		struct v8_call call = profile->calls.items[i];
		struct v8_node *caller = find_node(profile, call.caller);
		struct v8_node *callee = find_node(profile, call.callee);

		if (!caller || !callee)
			return missing_node(caller ? call.callee : call.caller);
		callee->parent = caller;
	}
	for (size_t i = 0; i < profile->nodes.count; i++) {
		if (i && nodes[i].id == nodes[i - 1].id)
			return json_damage(
				error_create("two nodes have the id %" PRIu32, nodes[i].id));
		nodes[i].frame = json_frames_get(frames, nodes[i].function);
		if (!nodes[i].parent && !strcmp(nodes[i].frame->name, "(root)"))
			nodes[i].frame = NULL;
	}
	for (size_t i = 0; i < profile->nodes.count; i++)
		assign_role(&nodes[i]);
	return NULL;
}

static struct error *begin_profile(struct cpuprofile_reader *reader)
{
	struct v8_profile *profile = &reader->profiles.items[reader->next_profile++];

	reader->profile = profile;
	reader->thread =
		(struct thread){ .comm = thread_name(reader, profile->pid, profile->tid)->constant,
				 .pid = profile->pid,
				 .tid = profile->tid };
	reader->next_node = reader->depth = 0;
	reader->samples = cursor_over(profile->samples.bytes, profile->samples.size);
	reader->steps = cursor_over(profile->steps.bytes, profile->steps.size);
	reader->time = reader->clock =
		time_add((int64_t)(profile->start * MICROSECOND), read_step(&reader->steps));
	return link_nodes(profile, &reader->frames);
}

static bool is_on_path(const struct cpuprofile_reader *reader, const struct v8_node *node)
{
	return node->depth && node->depth <= reader->depth && reader->path[node->depth - 1] == node;
}

/* Changes the stack to that of `leaf`. What the two have in common stays as it is. */
static struct error *stack_callers(struct cpuprofile_reader *reader, struct v8_node *leaf)
{
	struct v8_node *node = leaf;
	uint32_t depth = 0;

	for (; node && node->frame && !is_on_path(reader, node) && depth <= MAX_STACK_DEPTH;
	     node = node->parent)
		depth++;
	uint32_t shared = node && is_on_path(reader, node) ? node->depth : 0;

	depth += shared;
	TRY(importer_set_depth(reader->importer, depth));
	reader->depth = depth;
	for (node = leaf; depth > shared; node = node->parent) {
		node->depth = depth--;
		reader->path[depth] = node;
		reader->importer->frames[depth] = node->frame;
	}
	return NULL;
}

/* V8 takes no stack in its collector, or in other code of its own. The one before stands for it. */
static struct error *stack_on_previous(struct cpuprofile_reader *reader, struct v8_node *node)
{
	size_t kept = reader->is_idle ? 0 : reader->depth;

	if (is_on_path(reader, node))
		kept = node->depth - 1;
	TRY(importer_set_depth(reader->importer, kept + 1));
	reader->path[kept] = node;
	reader->importer->frames[kept] = node->frame;
	reader->depth = node->depth = (uint32_t)kept + 1;
	reader->flags = kept ? SAMPLE_STITCHED : 0;
	return NULL;
}

/* A run is a series of samples of one node. If the clock runs backwards, none passes its end. */
static struct error *begin_run(struct cpuprofile_reader *reader)
{
	struct cursor steps = reader->steps;
	uint32_t id = (uint32_t)cursor_uleb(&reader->samples);
	int64_t end = time_add(reader->clock, read_step(&steps));
	struct v8_node *node = find_node(reader->profile, id);

	if (!node)
		return missing_node(id);
	reader->left_in_run = 1;
	for (struct cursor ahead = reader->samples;
	     cursor_left(&ahead) && cursor_uleb(&ahead) == id; reader->samples = ahead) {
		end = time_add(end, read_step(&steps));
		reader->left_in_run++;
	}
	reader->run_end = MAX(end, reader->time);
	reader->flags = 0;
	TRY((node->role == V8_STACKLESS ? stack_on_previous : stack_callers)(reader, node));
	reader->is_idle = node->role == V8_IDLE;
	return NULL;
}

/* A sample lasts until the next, so the last weighs nothing. */
static struct error *read_timed(struct cpuprofile_reader *reader, bool *found)
{
	struct sample *sample = &reader->importer->sample;

	if (!reader->left_in_run && !cursor_left(&reader->samples))
		return NULL;
	if (!reader->left_in_run)
		TRY(begin_run(reader));
	reader->left_in_run--;
	reader->clock = time_add(reader->clock, read_step(&reader->steps));
	sample->time = MAX(reader->time, MIN(reader->clock, reader->run_end));
	sample->weight = (uint64_t)(sample->time - reader->time);
	sample->count = 1;
	sample->depth = reader->depth;
	sample->flags = reader->flags;
	sample->state = reader->is_idle ? STATE_BLOCKED : STATE_UNKNOWN;
	reader->time = sample->time;
	*found = true;
	return NULL;
}

/* V8 can be told to keep no samples, and then only counts them. */
static struct error *read_hits(struct cpuprofile_reader *reader, bool *found)
{
	while (reader->next_node < reader->profile->nodes.count) {
		struct v8_node *node = &reader->profile->nodes.items[reader->next_node++];

		if (node->hits) {
			reader->importer->sample.count = reader->importer->sample.weight =
				node->hits;
			*found = true;
			return stack_callers(reader, node);
		}
	}
	return NULL;
}

struct error *cpuprofile_read_sample(struct cpuprofile_reader *reader, bool *found)
{
	for (;;) {
		if (reader->profile)
			TRY((reader->importer->header.timed ? read_timed : read_hits)(reader,
										      found));
		if (*found || reader->next_profile == reader->profiles.count)
			break;
		TRY(begin_profile(reader));
	}
	reader->importer->thread = reader->thread;
	return NULL;
}
