#include "gate/run_builder.h"

#include <stdlib.h>

#include "profile/own_code.h"
#include "profile/stable_name.h"

/* What a location, or a stack up to one, is made of. Kernel functions and markers do not count. */
struct stack_makeup {
	uint32_t named;
	uint32_t nameless;
	bool ends_nameless;
	bool has_interpreter;
	bool has_script;
};

struct run_builder {
	struct profile *profile; /* only for its locations and functions */
	struct run_stacks stacks;
	struct table numbers; /* of each stack in the log, by its frames' fingerprints */
	struct catalog catalog;
	const struct header *segment; /* the current one, until it has had a sample */
	struct run_facts facts;
	uint32_t locations[MAX_STACK_DEPTH];
};

struct run_builder *run_builder_create(void)
{
	struct run_builder *builder = memory_allocate(1, sizeof(*builder));

	builder->profile = profile_create(0, NULL);
	return builder;
}

void run_builder_destroy(struct run_builder *builder)
{
	if (!builder)
		return;
	profile_destroy(builder->profile);
	run_stacks_deinit(&builder->stacks);
	table_deinit(&builder->numbers);
	catalog_deinit(&builder->catalog);
	free(builder);
}

/* Returns the index in the log. The hash is trusted, for the reason given in profile.c. */
static size_t find_stack(struct run_builder *builder, const struct sample *sample)
{
	size_t depth = sample->depth;

	/* How the kernel waits says nothing about why, and only some recordings show it. */
	while (sample->state >= STATE_RUNNABLE && depth > 1 &&
	       sample->frames[depth - 1]->kind == FRAME_KERNEL)
		depth--;

	size_t index = table_index(&builder->numbers, hash_frames(0, sample->frames, depth));

	if (index < builder->stacks.log.weights.count)
		return index;
	for (size_t i = 0; i < depth; i++)
		builder->locations[i] =
			(uint32_t)profile_add_location(builder->profile, sample->frames[i])->index;
	stack_log_add(&builder->stacks.log, builder->locations, depth);
	return index;
}

static bool is_marker(const struct frame *frame, const char *name)
{
	return frame->name[0] == '[' && !strcmp(frame->name, name);
}

static void note_facts(struct run_facts *facts, const struct sample *sample)
{
	double weight = (double)sample->weight;

	if (sample->depth == 0)
		return;
	const struct frame *leaf = sample->frames[sample->depth - 1];

	if (sample->flags & SAMPLE_LOST)
		facts->lost += weight;
	if (sample->flags & SAMPLE_TRUNCATED)
		facts->truncated += weight;
	if (is_marker(sample->frames[0], MARKER_SCRIPT_MISSED))
		facts->script_missed += weight;
	if (is_marker(leaf, MARKER_UNSAMPLED))
		facts->unsampled += weight;
	if (is_marker(leaf, MARKER_KERNEL))
		facts->kernel_marker += weight;
	if (leaf->kind == FRAME_KERNEL)
		facts->kernel_stacks += weight;
}

static struct error *admit_segment(struct run_builder *builder)
{
	const struct header *segment = TAKE(builder->segment);
	struct header *header = &builder->facts.header;

	if (!header->unit)
		*header = catalog_header(&builder->catalog, segment);
	if (header->mode == MODE_UNKNOWN)
		header->mode = segment->mode;
	return header_check_alike(header, segment);
}

static struct error *add_sample(struct run_builder *builder, const struct sample *sample)
{
	if (builder->segment)
		TRY(admit_segment(builder));
	if (!totals_add(&builder->facts.totals, sample))
		return totals_overflow();

	size_t index = find_stack(builder, sample);
	builder->stacks.log.weights.items[index] += (double)sample->weight;
	note_facts(&builder->facts, sample);
	return NULL;
}

static void note_end(struct run_facts *facts, const struct recording_end *end)
{
	bool has_failed = facts->status.kind == EXIT_KIND_SIGNAL || facts->status.number != 0;

	if (end->status.kind != EXIT_KIND_UNKNOWN && !has_failed)
		facts->status = end->status;
	facts->recorder_failed |= !strcmp(end->reason, END_REASON_ERROR);
	facts->cut_off |= end->pid != UNKNOWN_ID && end->status.kind == EXIT_KIND_UNKNOWN;
}

struct error *run_builder_add(struct run_builder *builder, const struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		return add_sample(builder, &event->sample);
	if (event->type == EVENT_BEGIN)
		builder->segment = event->header;
	else if (event->type == EVENT_RECORDING_END)
		note_end(&builder->facts, &event->recording_end);
	else if (event->type == EVENT_END)
		builder->facts.partial |= event->end.partial;
	return NULL;
}

static struct stack_makeup makeup_of(const struct run_builder *builder,
				     const struct function_matcher *matcher, size_t location)
{
	const struct frame *frame = builder->profile->locations.items[location]->frame;
	const size_t *bounds = &builder->stacks.firsts.items[location];
	struct stack_makeup makeup = {
		.has_interpreter = frame->module && module_is_interpreter(frame->module),
		.has_script = frame->kind == FRAME_SCRIPT || frame->kind == FRAME_JIT,
	};

	for (size_t i = bounds[0]; i < bounds[1] && frame->kind != FRAME_KERNEL; i++) {
		const char *name =
			function_matcher_plain_name(matcher, builder->stacks.functions.items[i]);

		if (is_marker_name(name))
			continue;
		makeup.ends_nameless = stable_name_is_placeholder(name);
		*(makeup.ends_nameless ? &makeup.nameless : &makeup.named) += 1;
	}
	return makeup;
}

static struct stack_makeup join(struct stack_makeup callers, struct stack_makeup callee)
{
	return (struct stack_makeup){
		.named = callers.named + callee.named,
		.nameless = callers.nameless + callee.nameless,
		.ends_nameless = (callee.named + callee.nameless ? callee : callers).ends_nameless,
		.has_interpreter = callers.has_interpreter || callee.has_interpreter,
		.has_script = callers.has_script || callee.has_script,
	};
}

/* A stripped library below named code is no obstacle: its callers can still be blamed. */
static void note_makeup(struct run_facts *facts, struct stack_makeup stack, double weight)
{
	bool lacks_symbols = stack.ends_nameless && stack.nameless + 1 >= stack.named;

	if (stack.named + stack.nameless > 0)
		*(lacks_symbols ? &facts->nameless : &facts->named) += weight;
	if (stack.has_interpreter && !stack.has_script)
		facts->interpreted += weight;
}

const struct run_facts *run_builder_finish(struct run_builder *builder,
					   struct function_matcher *matcher, enum side side)
{
	struct stack_log *log = &builder->stacks.log;
	size_t count = builder->profile->locations.count, offset = 0;
	AUTO_FREE struct stack_makeup *makeups = memory_allocate(count, sizeof(*makeups));

	profile_flush(builder->profile);
	run_stacks_add_functions(&builder->stacks, builder->profile, matcher, side);
	for (size_t i = 0; i < count; i++)
		makeups[i] = makeup_of(builder, matcher, i);
	for (size_t i = 0; i < log->weights.count; i++) {
		struct stack_makeup stack = { 0 };

		stack_log_read(log, &offset);
		for (size_t depth = 0; depth < log->path.count; depth++)
			stack = join(stack, makeups[log->path.items[depth]]);
		note_makeup(&builder->facts, stack, log->weights.items[i]);
	}
	return &builder->facts;
}

struct run_stacks run_builder_take_stacks(struct run_builder *builder)
{
	struct run_stacks stacks = builder->stacks;

	builder->stacks = (struct run_stacks){ 0 };
	return stacks;
}
