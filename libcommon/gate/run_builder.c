#include "gate/run_builder.h"

#include <stdlib.h>

/* A frame as the run set sees it. */
struct frame_functions {
	uint32_t named; /* how many are the program's: no kernel functions or markers */
	uint32_t nameless;
	bool ends_nameless;
	uint32_t count;
	uint32_t functions[]; /* outermost first */
};

/* Where a stack stands after one of its frames. */
struct stack_step {
	uint64_t fingerprint;
	size_t node;
	uint32_t named;
	uint32_t nameless;
	bool ends_nameless;
};

struct run_builder {
	struct run_set *set;
	struct stable_names *names;
	struct catalog catalog;
	struct table frames;	      /* struct frame_functions, by fingerprint */
	const struct header *segment; /* the current one, until it has had a sample */
	struct run_facts facts;
	LIST_OF(struct run_cost) costs;
	struct table cost_numbers; /* by node: its index among those, plus one */
	/* The latest stack, most of which the next is likely to share. The first step is ROOT. */
	size_t depth;
	struct stack_step steps[MAX_STACK_DEPTH + 1];
};

struct run_builder *run_builder_create(struct run_set *set, struct stable_names *names)
{
	struct run_builder *builder = memory_allocate(1, sizeof(*builder));

	builder->set = set;
	builder->names = names;
	return builder;
}

void run_builder_destroy(struct run_builder *builder)
{
	if (!builder)
		return;
	catalog_deinit(&builder->catalog);
	table_deinit(&builder->frames);
	free(builder->costs.items);
	table_deinit(&builder->cost_numbers);
	free(builder);
}

static const struct frame_functions *find_functions(struct run_builder *builder,
						    const struct frame *frame)
{
	struct frame_functions *found = table_get(&builder->frames, frame->fingerprint);
	size_t count = frame_function_count(frame);

	if (found)
		return found;
	found = arena_allocate(&builder->catalog.arena, 1,
			       sizeof(*found) + count * sizeof(uint32_t));
	while (count-- > 0) {
		const char *name =
			stable_name(builder->names, frame_function(frame, count).function);

		found->functions[found->count++] = (uint32_t)run_set_function(builder->set, name);
		if (frame->kind == FRAME_KERNEL || is_marker_name(name))
			continue;
		found->ends_nameless = stable_name_is_placeholder(name);
		*(found->ends_nameless ? &found->nameless : &found->named) += 1;
	}
	table_put(&builder->frames, frame->fingerprint, found);
	return found;
}

static struct stack_step take_step(struct run_builder *builder, struct stack_step step,
				   const struct frame *frame)
{
	const struct frame_functions *found = find_functions(builder, frame);

	step.fingerprint = frame->fingerprint;
	for (size_t i = 0; i < found->count; i++)
		step.node = run_set_callee(builder->set, step.node, found->functions[i]);
	step.named += found->named;
	step.nameless += found->nameless;
	if (found->named + found->nameless > 0)
		step.ends_nameless = found->ends_nameless;
	return step;
}

static const struct stack_step *follow_stack(struct run_builder *builder,
					     const struct sample *sample)
{
	struct stack_step *steps = builder->steps;
	size_t depth = 0;
	size_t end = sample->depth;

	/* How the kernel waits says nothing about why, and only some recordings show it. */
	while (sample->state >= STATE_RUNNABLE && end > 1 &&
	       sample->frames[end - 1]->kind == FRAME_KERNEL)
		end--;
	while (depth < end && depth < builder->depth &&
	       steps[depth + 1].fingerprint == sample->frames[depth]->fingerprint)
		depth++;
	for (; depth < end; depth++)
		steps[depth + 1] = take_step(builder, steps[depth], sample->frames[depth]);
	builder->depth = depth;
	return &steps[depth];
}

/* A stripped library below named code is no obstacle: its callers can still be blamed. */
static bool lacks_symbols(const struct stack_step *leaf)
{
	return leaf->ends_nameless && leaf->nameless + 1 >= leaf->named;
}

static void note_facts(struct run_facts *facts, const struct sample *sample,
		       const struct stack_step *step)
{
	double weight = (double)sample->weight;

	if (sample->depth == 0)
		return;
	const struct frame *leaf = sample->frames[sample->depth - 1];

	if (sample->flags & SAMPLE_LOST)
		facts->lost += weight;
	if (sample->flags & SAMPLE_TRUNCATED)
		facts->truncated += weight;
	if (leaf->name[0] == '[' && !strcmp(leaf->name, MARKER_UNSAMPLED))
		facts->unsampled += weight;
	if (leaf->name[0] == '[' && !strcmp(leaf->name, MARKER_KERNEL))
		facts->kernel_marker += weight;
	if (leaf->kind == FRAME_KERNEL)
		facts->kernel_stacks += weight;
	if (step->named + step->nameless > 0)
		*(lacks_symbols(step) ? &facts->nameless : &facts->named) += weight;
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

	const struct stack_step *leaf = follow_stack(builder, sample);
	uint64_t number = table_get_number(&builder->cost_numbers, leaf->node);
	if (!number) {
		*PUSH(&builder->costs) = (struct run_cost){ leaf->node, 0 };
		number = builder->costs.count;
		table_put_number(&builder->cost_numbers, leaf->node, number);
	}
	builder->costs.items[number - 1].weight += (double)sample->weight;
	note_facts(&builder->facts, sample, leaf);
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

const struct run_facts *run_builder_facts(const struct run_builder *builder)
{
	return &builder->facts;
}

struct run *run_builder_finish(struct run_builder *builder, enum side side, double scale)
{
	struct run *run = run_set_add_run(builder->set, side);

	table_deinit(&builder->cost_numbers);
	for (size_t i = 0; i < builder->costs.count; i++) {
		const struct run_cost *cost = &builder->costs.items[i];

		if (cost->weight > 0)
			run_add_cost(run, cost->node, 0, scale * cost->weight);
	}
	run->samples = (double)builder->facts.totals.samples;
	return run;
}
