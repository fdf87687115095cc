#include "formats/v8_samples.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

void v8_samples_deinit(struct v8_samples *reader)
{
	v8_profiles_deinit(&reader->profiles);
}

/* The usual time between two samples, from the first few. */
static uint64_t estimate_period(const struct v8_profile *profile)
{
	enum { MAX_STEPS = 1000 };
	struct cursor steps = cursor_over(profile->steps.bytes, profile->steps.size);
	int64_t sum = 0;
	int64_t count = 0;

	v8_read_step(&steps); /* that one is the time that it took to start */
	for (; cursor_left(&steps) && count < MAX_STEPS; count++)
		sum = time_add(sum, v8_read_step(&steps));
	return sum > 0 ? (uint64_t)(sum / count) : 0;
}

struct error *v8_samples_begin(struct v8_samples *reader, struct importer *importer)
{
	struct header *header = &importer->header;

	header->backend = "V8";
	header->mode = MODE_WALL;
	header->period = 1;
	for (size_t i = 0; i < reader->profiles.list.count; i++) {
		const struct v8_profile *profile = &reader->profiles.list.items[i];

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

static struct error *begin_profile(struct v8_samples *reader)
{
	struct v8_profile *profile = &reader->profiles.list.items[reader->next_profile];
	const uint64_t key[] = { (uint32_t)profile->pid, (uint32_t)profile->tid };
	const union dictionary_value *name =
		dictionary_find(&reader->profiles.thread_names, key, sizeof(key));

	reader->next_profile++;
	reader->profile = profile;
	reader->thread = (struct thread){ .comm = name ? name->constant : NULL,
					  .pid = profile->pid,
					  .tid = profile->tid };
	reader->next_node = reader->depth = 0;
	reader->samples = cursor_over(profile->samples.bytes, profile->samples.size);
	reader->steps = cursor_over(profile->steps.bytes, profile->steps.size);
	reader->time = reader->clock =
		time_add((int64_t)(profile->start * MICROSECOND), v8_read_step(&reader->steps));
	return link_nodes(profile, &reader->profiles.frames);
}

static bool is_on_path(const struct v8_samples *reader, const struct v8_node *node)
{
	return node->depth && node->depth <= reader->depth && reader->path[node->depth - 1] == node;
}

/* Changes the stack to that of `leaf`. What the two have in common stays as it is. */
static struct error *stack_callers(struct v8_samples *reader, struct importer *importer,
				   struct v8_node *leaf)
{
	struct v8_node *node = leaf;
	uint32_t depth = 0;

	for (; node && node->frame && !is_on_path(reader, node) && depth <= MAX_STACK_DEPTH;
	     node = node->parent)
		depth++;
	uint32_t shared = node && is_on_path(reader, node) ? node->depth : 0;

	depth += shared;
	TRY(importer_set_depth(importer, depth));
	reader->depth = depth;
	for (node = leaf; depth > shared; node = node->parent) {
		node->depth = depth--;
		reader->path[depth] = node;
		importer->frames[depth] = node->frame;
	}
	return NULL;
}

/* V8 takes no stack in its collector, or in other code of its own. The one before stands for it. */
static struct error *stack_on_previous(struct v8_samples *reader, struct importer *importer,
				       struct v8_node *node)
{
	size_t kept = reader->is_idle ? 0 : reader->depth;

	if (is_on_path(reader, node))
		kept = node->depth - 1;
	TRY(importer_set_depth(importer, kept + 1));
	reader->path[kept] = node;
	importer->frames[kept] = node->frame;
	reader->depth = node->depth = (uint32_t)kept + 1;
	reader->flags = kept ? SAMPLE_STITCHED : 0;
	return NULL;
}

/* Where the clock has run backwards, it is the times at which the stack changes that are kept. */
static struct error *begin_run(struct v8_samples *reader, struct importer *importer)
{
	struct cursor steps = reader->steps;
	uint32_t id = (uint32_t)cursor_uleb(&reader->samples);
	int64_t end = time_add(reader->clock, v8_read_step(&steps));
	struct v8_node *node = find_node(reader->profile, id);

	if (!node)
		return missing_node(id);
	reader->left_in_run = 1;
	for (struct cursor ahead = reader->samples;
	     cursor_left(&ahead) && cursor_uleb(&ahead) == id; reader->samples = ahead) {
		end = time_add(end, v8_read_step(&steps));
		reader->left_in_run++;
	}
	reader->run_end = MAX(end, reader->time);
	reader->flags = 0;
	TRY((node->role == V8_STACKLESS ? stack_on_previous : stack_callers)(reader, importer,
									     node));
	reader->is_idle = node->role == V8_IDLE;
	return NULL;
}

/* A sample lasts until the next, so the last weighs nothing. */
static struct error *read_timed(struct v8_samples *reader, struct importer *importer, bool *found)
{
	struct sample *sample = &importer->sample;

	if (!reader->left_in_run && !cursor_left(&reader->samples))
		return NULL;
	if (!reader->left_in_run)
		TRY(begin_run(reader, importer));
	reader->left_in_run--;
	reader->clock = time_add(reader->clock, v8_read_step(&reader->steps));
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
static struct error *read_hits(struct v8_samples *reader, struct importer *importer, bool *found)
{
	while (reader->next_node < reader->profile->nodes.count) {
		struct v8_node *node = &reader->profile->nodes.items[reader->next_node++];

		if (node->hits) {
			importer->sample.count = importer->sample.weight = node->hits;
			*found = true;
			return stack_callers(reader, importer, node);
		}
	}
	return NULL;
}

struct error *v8_samples_next(struct v8_samples *reader, struct importer *importer, bool *found)
{
	for (;;) {
		if (reader->profile)
			TRY((importer->header.timed ? read_timed : read_hits)(reader, importer,
									      found));
		if (*found || reader->next_profile == reader->profiles.list.count)
			break;
		TRY(begin_profile(reader));
	}
	importer->thread = reader->thread;
	return NULL;
}
