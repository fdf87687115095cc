/*
 * Finds a thread's interpreter and follows its stacks of contexts.
 *
 * Each call of Perl_runops_standard runs a group of frames, whose outermost context has no op to
 * return to. Until place(), a frame's `stack_address` is the number of its group.
 */
#include "runtimes/perl/perl.h"

enum {
	CONTEXT_TYPE_MASK = 0xf,
	EVAL_OPENER_SHIFT = 7, /* in blk_u16 */
	MAX_CONTEXTS = 8 * MAX_RUNTIME_DEPTH,
	MAX_JMPENVS = 1024,
	MAX_SEARCHED_WORDS = 1024,
	MAX_JMPENV_DISTANCE = 4 << 20, /* less than that between the stacks of two threads */
	MAX_KNOWN_THREADS = 1 << 15,
};

struct context_walk {
	struct perl *perl;
	struct runtime_stack *stack;
	uint64_t statement; /* where the next frame is; 0 if that is not known */
	uint64_t group;
	size_t contexts;
};

static struct perl *perl_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct perl, runtime);
}

static bool add_frame(struct context_walk *walk, struct runtime_frame frame)
{
	if (walk->statement)
		perl_locate(walk->perl, walk->statement, &frame);
	frame.stack_address = walk->group;
	return runtime_stack_add(walk->stack, &frame);
}

/* Perl counts a context before it fills it in, and takes it apart before it drops it. */
static bool is_active_sub(struct perl *perl, uint64_t context, uint64_t sub)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	bool is_active = target_u8(memory, sub + layout->sv_flags) == layout->svt_pvcv &&
			 target_u32(memory, target_u64(memory, sub) + layout->cv_depth) >
				 target_u32(memory, context + layout->context_olddepth);

	memory->failed = false;
	return is_active;
}

static bool add_sub(struct context_walk *walk, uint64_t context, uint64_t calling_statement)
{
	struct perl *perl = walk->perl;
	uint64_t sub = target_u64(perl->runtime.memory, context + perl->layout->context_cv);

	if (walk->contexts == 1 && !is_active_sub(perl, context, sub)) {
		if (walk->statement != calling_statement)
			walk->statement = 0;
		return true;
	}
	const struct runtime_frame *frame = perl_describe_sub(perl, sub);

	/* It has not reached its first statement. */
	if (walk->contexts == 1 && walk->statement == calling_statement)
		walk->statement = 0;
	if (!frame || !add_frame(walk, *frame))
		return false;
	walk->statement = calling_statement;
	return true;
}

/* Blocks and loops have contexts too, and make no frame. */
static bool add_context(struct context_walk *walk, uint64_t context)
{
	const struct perl_layout *layout = walk->perl->layout;
	struct target_memory *memory = walk->perl->runtime.memory;
	uint8_t flags = target_u8(memory, context);
	unsigned type = flags & CONTEXT_TYPE_MASK;
	unsigned opener = target_u16(memory, context + layout->context_u16) >> EVAL_OPENER_SHIFT;
	uint64_t calling_statement = target_u64(memory, context + layout->context_oldcop);
	bool is_file = opener == layout->op_require || opener == layout->op_dofile;
	size_t depth = walk->stack->count;

	if (type == layout->cxt_sub && !(flags & layout->cxp_sub_re_fake)) {
		if (!add_sub(walk, context, calling_statement))
			return false;
	} else if (type == layout->cxt_eval && (is_file || opener == layout->op_entereval)) {
		if (!add_frame(walk,
			       (struct runtime_frame){ .function = is_file ? "(file)" : "(eval)" }))
			return false;
		walk->statement = calling_statement;
	}
	/* The block of a sort has a context of no type. */
	if (type == layout->cxt_null ||
	    (walk->stack->count > depth && !target_u64(memory, context + layout->context_retop)))
		walk->group++;
	return !memory->failed;
}

/* Sort blocks, tied variables, destructors and signal handlers each begin a new stack. */
static bool add_contexts(struct perl *perl, uint64_t interpreter, struct runtime_stack *stack)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	struct context_walk walk = {
		.perl = perl,
		.stack = stack,
		.statement = target_u64(memory, interpreter + layout->interpreter_curcop),
	};
	uint64_t part = target_u64(memory, interpreter + layout->interpreter_curstackinfo);

	for (size_t parts = 0; part; part = target_u64(memory, part + layout->stackinfo_prev)) {
		uint64_t contexts = target_u64(memory, part + layout->stackinfo_cxstack);
		int32_t last = (int32_t)target_u32(memory, part + layout->stackinfo_cxix);

		if (parts++ == MAX_RUNTIME_DEPTH)
			return false;
		for (int32_t i = last; i >= 0; i--)
			if (walk.contexts++ == MAX_CONTEXTS ||
			    !add_context(&walk, contexts + (uint64_t)i * layout->context_size))
				return false;
	}
	return !memory->failed && add_frame(&walk, (struct runtime_frame){ .function = "(main)" });
}

/* A running interpreter has a chain of JMPENVs that leads from its thread's stack to itself. */
static bool runs_on_stack(struct perl *perl, uint64_t interpreter, uint64_t sp)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint64_t last = interpreter + layout->interpreter_start_env;
	uint64_t jmpenv = target_u64(memory, interpreter + layout->interpreter_top_env);
	bool is_near = (jmpenv > sp ? jmpenv - sp : sp - jmpenv) < MAX_JMPENV_DISTANCE;

	for (size_t i = 0; is_near && jmpenv && jmpenv != last && i < MAX_JMPENVS; i++)
		jmpenv = target_u64(memory, jmpenv + layout->jmpenv_prev);
	memory->failed = false;
	return is_near && jmpenv == last;
}

/* Nothing lists the interpreters of other threads, but nearly every function of Perl saves one. */
static uint64_t find_interpreter(struct perl *perl, const struct runtime_thread *thread)
{
	struct target_memory *memory = perl->runtime.memory;
	uint64_t sp = registers_sp(thread->registers);
	uint64_t interpreter = table_get_number(&perl->runtime.threads, (uint32_t)thread->tid);

	if (!interpreter)
		interpreter = target_u64(memory, perl->first_interpreter);
	for (size_t i = 0; !runs_on_stack(perl, interpreter, sp); i++) {
		if (i == MAX_SEARCHED_WORDS)
			return 0;
		interpreter = target_u64(memory, sp + i * sizeof(uint64_t));
	}
	table_put_number(&perl->runtime.threads, (uint32_t)thread->tid, interpreter);
	return interpreter;
}

static void capture(struct runtime *runtime, const struct runtime_thread *thread,
		    struct runtime_stack *stack)
{
	struct perl *perl = perl_of(runtime);

	frame_cache_trim(runtime);
	if (runtime->threads.count > MAX_KNOWN_THREADS)
		table_deinit(&runtime->threads);

	uint64_t interpreter = find_interpreter(perl, thread);
	if (interpreter)
		stack->is_truncated = !add_contexts(perl, interpreter, stack);
}

static bool is_runops(const struct perl *perl, const struct walked_frame *frame)
{
	return address_range_holds(perl->runops, frame->pc);
}

/*
 * An eval within a callback can add a call of runops that has no group, so a whole walk is paired
 * from the root. While Perl compiles, it has frames and no runops: they go to its outermost call.
 */
static void place(struct runtime *runtime, const struct walk *walk, struct runtime_stack *stack)
{
	struct perl *perl = perl_of(runtime);
	uint64_t groups = stack->count ? stack->items[stack->count - 1].stack_address + 1 : 0;
	uint64_t outermost = 0;
	uint64_t calls = 0;
	size_t next = 0;

	for (size_t i = 0; i < walk->depth; i++) {
		calls += is_runops(perl, &walk->frames[i]);
		if (i + 1 < walk->depth && runtime_owns(runtime, walk->frames[i].pc) &&
		    walk->end == WALK_AT_ROOT)
			outermost = walk->frames[i].sp;
	}
	uint64_t beyond = walk->end == WALK_AT_ROOT ? calls : groups;
	for (size_t i = 0; i < walk->depth; i++) {
		if (!is_runops(perl, &walk->frames[i]))
			continue;
		beyond--;
		while (next < stack->count && stack->items[next].stack_address + beyond < groups)
			stack->items[next++].stack_address = walk->frames[i].sp;
	}
	while (next < stack->count)
		stack->items[next++].stack_address = outermost;
}

static struct error *init(struct runtime *runtime, struct runtime_image *image)
{
	struct perl *perl = perl_of(runtime);
	const struct perl_layout *layout = perl_layouts;
	uint8_t version = 0;
	uint16_t size = 0;

	if (!runtime_image_read(image, runtime_image_symbol(image, "PL_version").start, &version,
				sizeof(version)))
		return error_create("this version of Perl is not supported");
	if (!runtime_image_read(image, runtime_image_symbol(image, "PL_interp_size").start, &size,
				sizeof(size)))
		return error_create("Perl 5.%u built without threads is not supported", version);
	while (layout->version && (layout->version != version || layout->interpreter_size != size))
		layout++;
	if (!layout->version)
		return error_create("this build of Perl 5.%u is not supported", version);
	perl->layout = layout;
	perl->first_interpreter = runtime_image_symbol(image, "PL_curinterp").start;
	perl->runops = runtime_image_symbol(image, "Perl_runops_standard");
	return NULL;
}

const struct runtime_kind perl_kind = {
	.name = "perl",
	.library = "libperl",
	.symbol = "Perl_runops_standard",
	.size = sizeof(struct perl),
	.init = init,
	.capture = capture,
	.place = place,
};
