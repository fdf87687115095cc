#include "formats/v8_profile.h"

#include <inttypes.h>
#include <math.h>

#include "formats/json.h"

void v8_profile_deinit(struct v8_profile *profile)
{
	free(profile->nodes.items);
	free(profile->calls.items);
	buffer_deinit(&profile->samples);
	buffer_deinit(&profile->steps);
}

/* The lowest bit is set for nanoseconds. Otherwise it is microseconds, which take less room. */
void v8_profile_add_step(struct v8_profile *profile, double microseconds)
{
	uint32_t whole;

	buffer_add_uleb(&profile->steps,
			json_to_index(microseconds, &whole) ?
				(uint64_t)whole << 1 :
				(uint64_t)llround(microseconds * MICROSECOND) << 1 | 1);
	profile->step_count++;
}

/* In nanoseconds. V8's clock can run backwards. */
static int64_t read_step(struct cursor *steps)
{
	int64_t code = (int64_t)cursor_uleb(steps);

	return code & 1 ? code >> 1 : (code >> 1) * MICROSECOND;
}

void v8_profile_append(struct v8_profile *profile, const struct v8_profile *chunk)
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

uint64_t v8_profile_period(const struct v8_profile *profile)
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

struct error *v8_walk_begin(struct v8_walk *walk, struct importer *importer,
			    struct v8_profile *profile, struct json_frames *frames)
{
	walk->importer = importer;
	walk->profile = profile;
	walk->next_node = walk->depth = 0;
	walk->samples = cursor_over(profile->samples.bytes, profile->samples.size);
	walk->steps = cursor_over(profile->steps.bytes, profile->steps.size);
	walk->time = walk->clock =
		time_add((int64_t)(profile->start * MICROSECOND), read_step(&walk->steps));
	return link_nodes(profile, frames);
}

static bool is_on_path(const struct v8_walk *walk, const struct v8_node *node)
{
	return node->depth && node->depth <= walk->depth && walk->path[node->depth - 1] == node;
}

/* Changes the stack to that of `leaf`. What the two have in common stays as it is. */
static struct error *stack_callers(struct v8_walk *walk, struct v8_node *leaf)
{
	struct v8_node *node = leaf;
	uint32_t depth = 0;

	for (; node && node->frame && !is_on_path(walk, node) && depth <= MAX_STACK_DEPTH;
	     node = node->parent)
		depth++;
	uint32_t shared = node && is_on_path(walk, node) ? node->depth : 0;

	depth += shared;
	TRY(importer_set_depth(walk->importer, depth));
	walk->depth = depth;
	for (node = leaf; depth > shared; node = node->parent) {
		node->depth = depth--;
		walk->path[depth] = node;
		walk->importer->frames[depth] = node->frame;
	}
	return NULL;
}

/* V8 takes no stack in its collector, or in other code of its own. The one before stands for it. */
static struct error *stack_on_previous(struct v8_walk *walk, struct v8_node *node)
{
	size_t kept = walk->is_idle ? 0 : walk->depth;

	if (is_on_path(walk, node))
		kept = node->depth - 1;
	TRY(importer_set_depth(walk->importer, kept + 1));
	walk->path[kept] = node;
	walk->importer->frames[kept] = node->frame;
	walk->depth = node->depth = (uint32_t)kept + 1;
	walk->flags = kept ? SAMPLE_STITCHED : 0;
	return NULL;
}

/* A run is a series of samples of one node. If the clock runs backwards, none passes its end. */
static struct error *begin_run(struct v8_walk *walk)
{
	struct cursor steps = walk->steps;
	uint32_t id = (uint32_t)cursor_uleb(&walk->samples);
	int64_t end = time_add(walk->clock, read_step(&steps));
	struct v8_node *node = find_node(walk->profile, id);

	if (!node)
		return missing_node(id);
	walk->left_in_run = 1;
	for (struct cursor ahead = walk->samples; cursor_left(&ahead) && cursor_uleb(&ahead) == id;
	     walk->samples = ahead) {
		end = time_add(end, read_step(&steps));
		walk->left_in_run++;
	}
	walk->run_end = MAX(end, walk->time);
	walk->flags = 0;
	TRY((node->role == V8_STACKLESS ? stack_on_previous : stack_callers)(walk, node));
	walk->is_idle = node->role == V8_IDLE;
	return NULL;
}

/* A sample lasts until the next, so the last weighs nothing. */
static struct error *read_timed(struct v8_walk *walk, bool *found)
{
	struct sample *sample = &walk->importer->sample;

	if (!walk->left_in_run && !cursor_left(&walk->samples))
		return NULL;
	if (!walk->left_in_run)
		TRY(begin_run(walk));
	walk->left_in_run--;
	walk->clock = time_add(walk->clock, read_step(&walk->steps));
	sample->time = MAX(walk->time, MIN(walk->clock, walk->run_end));
	sample->weight = (uint64_t)(sample->time - walk->time);
	sample->count = 1;
	sample->depth = walk->depth;
	sample->flags = walk->flags;
	sample->state = walk->is_idle ? STATE_BLOCKED : STATE_UNKNOWN;
	walk->time = sample->time;
	*found = true;
	return NULL;
}

/* V8 can be told to keep no samples, and then only counts them. */
static struct error *read_hits(struct v8_walk *walk, bool *found)
{
	while (walk->next_node < walk->profile->nodes.count) {
		struct v8_node *node = &walk->profile->nodes.items[walk->next_node++];

		if (node->hits) {
			walk->importer->sample.count = walk->importer->sample.weight = node->hits;
			*found = true;
			return stack_callers(walk, node);
		}
	}
	return NULL;
}

struct error *v8_walk_read_sample(struct v8_walk *walk, bool *found)
{
	return (walk->importer->header.timed ? read_timed : read_hits)(walk, found);
}
