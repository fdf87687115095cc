#include "process/resolver.h"

#include <stdlib.h>

enum { MAX_USER_DEPTH = 16000, MAX_KERNEL_DEPTH = MAX_STACK_DEPTH - MAX_USER_DEPTH - 1 };

/* A process's code, as the walk sees it. The owner of a place is its binary, or NULL. */
struct task_code {
	struct code_map map;
	const struct task *task;
	const struct region *recent; /* the next frame is often in the same */
};

void stack_resolver_init(struct stack_resolver *resolver, struct host *host,
			 enum unwind_method method, struct catalog *catalog)
{
	*resolver = (struct stack_resolver){
		.catalog = catalog,
		.kernel.host = host,
		.walk = { .arch = host->arch,
			  .method = method,
			  .frames = memory_allocate(MAX_USER_DEPTH, sizeof(struct walked_frame)),
			  .capacity = MAX_USER_DEPTH },
	};
}

void stack_resolver_deinit(struct stack_resolver *resolver)
{
	free(resolver->walk.frames);
	free(resolver->frames.items);
	kernel_symbols_deinit(&resolver->kernel);
	stack_problems_deinit(&resolver->stack_problems);
}

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	struct task_code *code = CONTAINER_OF(map, struct task_code, map);
	const struct region *region = code->recent;

	if (!region || pc < region->start || pc >= region->end)
		region = code->recent = address_space_find(&code->task->process->space, pc);
	if (!region)
		return false;
	*place = (struct code_place){ .owner = region->binary };
	if (region->binary) {
		binary_open(region->binary, code->task->tid);
		binary_locate(region->binary, pc - region->file_origin, place);
	}
	return true;
}

static void add_frame(struct stack_resolver *resolver, const struct frame *frame)
{
	*PUSH(&resolver->frames) = frame;
}

static unsigned mark_truncated(struct stack_resolver *resolver)
{
	add_frame(resolver, catalog_named_frame(resolver->catalog, FRAME_MARKER, MARKER_TRUNCATED));
	return SAMPLE_TRUNCATED;
}

static unsigned add_script_frames(struct stack_resolver *resolver,
				  const struct observed_sample *seen)
{
	size_t depth = seen->script_depth < MAX_USER_DEPTH ? seen->script_depth : MAX_USER_DEPTH;
	bool is_cut = depth < seen->script_depth || (seen->flags & OBSERVED_SCRIPT_CUT);
	unsigned flags = is_cut ? mark_truncated(resolver) : 0;

	while (depth--) {
		const struct script_frame *script = &seen->script_frames[depth];
		struct symbol symbol = { script->function, NULL, script->file, script->line,
					 script->start_line };
		struct frame frame = { .kind = (uint8_t)script->kind,
				       .symbols = &symbol,
				       .symbol_count = 1 };

		add_frame(resolver, catalog_frame(resolver->catalog, &frame));
	}
	return flags;
}

static const struct frame *kernel_frame_at(struct stack_resolver *resolver,
					   const struct observed_sample *seen, size_t index)
{
	return kernel_frame(&resolver->kernel, seen->kernel_addresses[index] - (index > 0),
			    resolver->catalog);
}

static void add_kernel_frames(struct stack_resolver *resolver, const struct observed_sample *seen)
{
	size_t depth =
		seen->kernel_depth < MAX_KERNEL_DEPTH ? seen->kernel_depth : MAX_KERNEL_DEPTH;
	const struct frame *previous = NULL;

	while (depth--) {
		const struct frame *frame = kernel_frame_at(resolver, seen, depth);

		if (frame->symbol_count || frame != previous)
			add_frame(resolver, frame);
		previous = frame;
	}
}

static bool has_discarded_user_stack(struct stack_resolver *resolver,
				     const struct observed_sample *seen)
{
	for (size_t i = 0; i < seen->kernel_depth; i++)
		if (kernel_frame_discards_stack(kernel_frame_at(resolver, seen, i)))
			return true;
	return false;
}

static const struct binary *outermost_binary(const struct walk *walk)
{
	return walk->depth ? walk->frames[walk->depth - 1].place.owner : NULL;
}

static enum cut_reason diagnose(const struct walk *walk, const struct observed_sample *seen)
{
	const struct binary *binary = outermost_binary(walk);

	if (walk->end == WALK_AT_ROOT)
		return CUT_NONE;
	if (seen->registers.foreign || (binary && binary->elf && !binary->sites))
		return CUT_BY_FOREIGN_CODE;
	if (walk->end == WALK_NO_START)
		return CUT_BY_UNKNOWN_CODE;
	if (walk->end == WALK_TOO_DEEP)
		return CUT_BY_DEPTH;
	if (walk->end == WALK_NO_FRAME_POINTER)
		return CUT_BY_VARIABLE_FRAME;
	if (binary && binary->failure)
		return CUT_BY_MISSING_FILE;
	if (walk->end == WALK_OUT_OF_STACK)
		return seen->flags & (OBSERVED_STILL | OBSERVED_DEEP) ? CUT_BY_LIVE_STACK :
									CUT_BY_COPY;
	if (!binary)
		return CUT_BY_GENERATED_CODE;
	return walk->method == UNWIND_FRAME_POINTERS ? CUT_BY_CHAIN : CUT_BY_MISSING_RULE;
}

/* Where no frame lies in both copies, as within one large array, all their bytes must agree. */
static bool copies_agree(const struct stack *stack)
{
	struct cursor overlap = stack_copy_at(&stack->first, stack->second.address);
	size_t size = cursor_left(&overlap);

	if (stack->agreements || stack->disagreements)
		return !stack->disagreements;
	return size <= stack->second.size && memcmp(overlap.next, stack->second.bytes, size) == 0;
}

/* Returns whether the walk rests on memory that was read after the sample. */
static bool walk_task(struct walk *walk, const struct task *task,
		      const struct observed_sample *seen)
{
	struct task_code code = { .map.locate = locate, .task = task };
	struct stack stack = { .first = seen->stack, .second = seen->continuation };

	walk_stack(walk, &code.map, &seen->registers, &stack);
	if (!stack.needed_second || (seen->flags & OBSERVED_STILL))
		return false;
	if (walk->end != WALK_OUT_OF_RULES && copies_agree(&stack))
		return true;
	walk_stack(walk, &code.map, &seen->registers, &(struct stack){ .first = seen->stack });
	return false;
}

static void add_walked_frames(struct stack_resolver *resolver, const struct task *task,
			      int64_t time)
{
	struct catalog *catalog = resolver->catalog;
	bool lacks_name = false;

	for (size_t i = resolver->walk.depth; i--;) {
		const struct walked_frame *walked = &resolver->walk.frames[i];
		struct binary *binary = walked->place.owner;
		const struct frame *frame =
			binary ? binary_frame(binary, walked, catalog) :
				 jit_names_frame(task_jit_names(task, time),
						 walked->pc - walked->in_call, catalog);

		lacks_name |= !frame;
		add_frame(resolver, frame ? frame : jit_frame(NULL, catalog));
	}
	if (lacks_name)
		stack_problems_add_nameless(&resolver->stack_problems,
					    jit_names_refusal(task->process->jit));
}

static unsigned add_user_frames(struct stack_resolver *resolver, const struct task *task,
				const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	struct walk *walk = &resolver->walk;
	unsigned flags = walk_task(walk, task, seen) ? SAMPLE_STITCHED : 0;

	if (walk->end != WALK_AT_ROOT && has_discarded_user_stack(resolver, seen))
		return 0;
	stack_problems_add_stack(&resolver->stack_problems, diagnose(walk, seen),
				 outermost_binary(walk));
	if (walk->end != WALK_AT_ROOT)
		flags |= mark_truncated(resolver);
	add_walked_frames(resolver, task, observation->time);
	return flags;
}

void stack_resolver_run(struct stack_resolver *resolver, const struct task *task,
			const struct observation *observation, struct sample *sample)
{
	const struct observed_sample *seen = &observation->sample;

	resolver->frames.count = 0;
	if (seen->flags & OBSERVED_SCRIPT) {
		sample->flags = add_script_frames(resolver, seen);
	} else {
		sample->flags = add_user_frames(resolver, task, observation);
		add_kernel_frames(resolver, seen);
	}
	sample->frames = resolver->frames.items;
	sample->depth = resolver->frames.count;
}
