#include "graph.h"

#include <stdlib.h>

#include "profile/title.h"

/* Adds the stacks of one profile to the graph. */
struct builder {
	struct graph *graph;
	const struct profile *profile;
	struct arena arena;
	const uint32_t **location_captions; /* by index; innermost first */
	LIST_OF(uint32_t) path;		    /* leaf first */
	struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
	arena_deinit(&builder->arena);
	free(builder->path.items);
	buffer_deinit(&builder->text);
}

static enum box_kind kind_of(const struct frame *frame, size_t index)
{
	static const enum box_kind kinds[] = {
		[FRAME_NATIVE] = KIND_USER,   [FRAME_KERNEL] = KIND_KERNEL, [FRAME_JIT] = KIND_JIT,
		[FRAME_SCRIPT] = KIND_SCRIPT, [FRAME_MARKER] = KIND_MARKER,
	};

	if (frame->kind == FRAME_MARKER && !strcmp(frame->name, MARKER_KERNEL))
		return KIND_KERNEL;
	return frame_function_is_inlined(frame, index) ? KIND_INLINED : kinds[frame->kind];
}

static const uint32_t *caption_location(struct builder *builder, const struct location *location)
{
	const struct frame *frame = location->frame;
	uint32_t *numbers =
		arena_allocate(&builder->arena, location->function_count, sizeof(*numbers));

	for (size_t i = 0; i < location->function_count; i++) {
		const struct function *function = location->functions[i];

		numbers[i] = captions_add(&builder->graph->captions, function->shown_name,
					  kind_of(frame, i), function);
	}
	return numbers;
}

/* Adds a box that is no frame, and takes its name from `text`. */
static void push_text(struct builder *builder, enum box_kind kind)
{
	uint32_t number =
		captions_add(&builder->graph->captions, buffer_text(&builder->text), kind, NULL);

	*PUSH(&builder->path) = number;
	builder->text.size = 0;
}

static void push_state(struct builder *builder, const struct stack *stack)
{
	if (!stack_is_waiting(stack))
		return;
	buffer_add_byte(&builder->text, '[');
	stack_describe_wait(stack, &builder->text);
	buffer_add_byte(&builder->text, ']');
	push_text(builder, stack->state == STATE_BLOCKED ? KIND_BLOCKED : KIND_RUNNABLE);
}

static void trace_path(struct builder *builder, const struct stack *stack)
{
	builder->path.count = 0;
	push_state(builder, stack);
	for (const struct call *call = stack->leaf; call; call = call->caller) {
		const struct location *location = call->location;

		for (size_t i = 0; i < location->function_count; i++)
			*PUSH(&builder->path) = builder->location_captions[location->index][i];
	}
	profile_describe_thread(builder->profile, stack->thread, &builder->text);
	if (stack->process && stack->process->command) {
		buffer_add_text(&builder->text, " · ");
		title_add(&builder->text, stack->process->command);
	}
	if (builder->text.size > 0) {
		push_text(builder, KIND_THREAD);
	} else if (builder->path.count == 0) {
		buffer_add_text(&builder->text, UNKNOWN_NAME);
		push_text(builder, KIND_MARKER);
	}
	if (builder->graph->options->label_key) {
		stack_describe_label(stack, builder->graph->options->label_key, &builder->text);
		push_text(builder, KIND_THREAD);
	}
}

static void add_stack(struct builder *builder, const struct stack *stack)
{
	struct graph *graph = builder->graph;

	trace_path(builder, stack);
	size_t height = builder->path.count;
	struct drawn_stack drawn = {
		.captions = arena_allocate(&graph->arena, height, sizeof(*drawn.captions)),
		.height = (uint32_t)height,
	};

	for (size_t i = 0; i < height; i++) {
		struct caption *caption = &graph->captions.items[builder->path.items[i]];

		drawn.captions[graph->options->reverse ? i : height - 1 - i] = caption->number;
		*(builder->profile == graph->base ? &caption->in_base : &caption->in_profile) =
			true;
	}
	if (builder->profile == graph->base) {
		drawn.measures.base = stack->weight;
	} else {
		drawn.measures.count = stack->count;
		drawn.measures.weight = stack->weight;
		drawn.measures.blocked = stack->state == STATE_BLOCKED ? stack->weight : 0;
	}
	*PUSH(&graph->stacks) = drawn;
}

static void add_profile(struct graph *graph, const struct profile *profile)
{
	SCOPED(builder) builder = { .graph = graph, .profile = profile };

	builder.location_captions = arena_allocate(&builder.arena, profile->locations.count,
						   sizeof(*builder.location_captions));
	for (size_t i = 0; i < profile->locations.count; i++)
		builder.location_captions[i] =
			caption_location(&builder, profile->locations.items[i]);
	for (size_t i = 0; i < profile->stacks.count; i++)
		add_stack(&builder, &profile->stacks.items[i]);
}

static uint32_t count_shared(const struct drawn_stack *left, const struct drawn_stack *right)
{
	uint32_t limit = MIN(left->height, right->height);
	uint32_t shared = 0;

	while (shared < limit && left->captions[shared] == right->captions[shared])
		shared++;
	return shared;
}

/* A stack stands after those that continue it, so a function's own time is on its right. */
static int compare_stacks(const void *first, const void *second)
{
	const struct drawn_stack *left = first;
	const struct drawn_stack *right = second;
	uint32_t shared = count_shared(left, right);

	if (shared == left->height || shared == right->height)
		return COMPARE(right->height, left->height);
	return left->captions[shared] < right->captions[shared] ? -1 : 1;
}

static void sort_stacks(struct graph *graph)
{
	AUTO_FREE uint32_t *indexes = captions_sort(&graph->captions);
	struct drawn_stack *stacks = graph->stacks.items;

	for (size_t i = 0; i < graph->stacks.count; i++)
		for (size_t row = 0; row < stacks[i].height; row++)
			stacks[i].captions[row] = indexes[stacks[i].captions[row]];
	SORT(stacks, graph->stacks.count, compare_stacks);
}

static struct measures measures_add(struct measures left, struct measures right)
{
	return (struct measures){ left.count + right.count, left.weight + right.weight,
				  left.blocked + right.blocked, left.base + right.base };
}

/* Stacks that differ only in what is not drawn, such as addresses, become one. */
static void merge_stacks(struct graph *graph)
{
	struct drawn_stack *stacks = graph->stacks.items;
	size_t kept = 0;

	for (size_t i = 0; i < graph->stacks.count; i++) {
		struct drawn_stack stack = stacks[i];
		struct drawn_stack *last = kept ? &stacks[kept - 1] : NULL;

		stack.shared = last ? count_shared(last, &stack) : 0;
		if (last && stack.shared == last->height)
			last->measures = measures_add(last->measures, stack.measures);
		else
			stacks[kept++] = stack;
	}
	graph->stacks.count = kept;
}

void graph_init(struct graph *graph, const struct profile *profile, const struct profile *base,
		const struct flame_options *options)
{
	*graph = (struct graph){ options, profile, base, .base_scale = 1 };
	if (base) {
		graph->captions.by_name_alone = true;
		add_profile(graph, base);
		if (options->share && base->totals.weight > 0 && profile->totals.weight > 0)
			graph->base_scale =
				(double)profile->totals.weight / (double)base->totals.weight;
	}
	add_profile(graph, profile);
	sort_stacks(graph);
	merge_stacks(graph);
	graph->sums = arena_allocate(&graph->arena, graph->stacks.count + 1, sizeof(*graph->sums));
	for (size_t i = 0; i < graph->stacks.count; i++)
		graph->sums[i + 1] = measures_add(graph->sums[i], graph->stacks.items[i].measures);
}

void graph_deinit(struct graph *graph)
{
	captions_deinit(&graph->captions);
	free(graph->stacks.items);
	arena_deinit(&graph->arena);
}

struct measures graph_measure(const struct graph *graph, size_t first, size_t end)
{
	const struct measures *before = &graph->sums[first];
	const struct measures *after = &graph->sums[end];

	return (struct measures){ after->count - before->count, after->weight - before->weight,
				  after->blocked - before->blocked, after->base - before->base };
}

double graph_drawn_weight(const struct graph *graph, size_t first, size_t end)
{
	struct measures measures = graph_measure(graph, first, end);

	return (double)measures.weight + graph->base_scale * (double)measures.base;
}
