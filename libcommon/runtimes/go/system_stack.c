#include "runtimes/go/system_stack.h"

#include "arch/aarch64/registers.h"
#include "arch/x86_64/registers.h"
#include "unwind/go_rule.h"
#include "unwind/idiom.h"

enum {
	WORD = 8,
	M_G0 = 0,
	G_ALIGNMENT = 16,
	LOWEST_ADDRESS = 1 << 16,
	MAX_CANDIDATES = 512,
	MAX_KNOWN_THREADS = 1 << 15,
};

void go_threads_deinit(struct go_threads *threads)
{
	table_deinit(&threads->by_tid);
}

static bool is_thread(struct go_threads *threads, uint64_t m, int32_t tid)
{
	return m >= LOWEST_ADDRESS &&
	       target_u64(threads->memory, m + threads->layout.m_procid) == (uint64_t)tid &&
	       target_u64(threads->memory,
			  target_u64(threads->memory, m + M_G0) + threads->layout.g_m) == m;
}

/* The m of `g`, if that is a g of thread `tid`; or 0. */
static uint64_t follow_g(struct go_threads *threads, uint64_t g, int32_t tid)
{
	uint64_t m = target_u64(threads->memory, g + threads->layout.g_m);

	return is_thread(threads, m, tid) ? m : 0;
}

/* In C or in a wait no register tells the g, but the code that has changed stacks has saved it. */
static uint64_t search_stack(struct go_threads *threads, const struct runtime_thread *thread)
{
	const struct stack_copy *copy = thread->stack;
	struct cursor words = stack_copy_at(copy, registers_sp(thread->registers));
	uint64_t m = 0;

	for (size_t tried = 0; !m && tried < MAX_CANDIDATES && cursor_left(&words);) {
		uint64_t g = cursor_u64(&words);

		if (g < LOWEST_ADDRESS || g >> 48 || g % G_ALIGNMENT)
			continue;
		m = follow_g(threads, g, thread->tid);
		tried++;
	}
	return m;
}

/* A thread that C has started may never have an m, so it is searched ever more rarely. */
static uint64_t find_m(struct go_threads *threads, const struct arch *arch,
		       const struct runtime_thread *thread)
{
	/* Go's own code keeps the running g there. */
	unsigned g_register = arch->machine == EM_X86_64 ? X86_R14 : AARCH64_X(28);
	uint64_t known = table_get_number(&threads->by_tid, (uint32_t)thread->tid);
	uint64_t misses = known < LOWEST_ADDRESS - 1 ? known : 0;
	uint64_t m = 0;

	if (is_thread(threads, known, thread->tid))
		return known;
	if (registers_have(thread->registers, g_register))
		m = follow_g(threads, thread->registers->values[g_register], thread->tid);
	if (!m && !(misses & (misses - 1)))
		m = search_stack(threads, thread);
	if (threads->by_tid.count > MAX_KNOWN_THREADS)
		go_threads_deinit(threads);
	table_put_number(&threads->by_tid, (uint32_t)thread->tid, m ? m : misses + 1);
	return m;
}

struct go_context go_context_read(struct go_threads *threads, const struct arch *arch,
				  const struct runtime_thread *thread)
{
	const struct go_layout *layout = &threads->layout;
	struct target_memory *memory = threads->memory;
	uint64_t m = find_m(threads, arch, thread);
	struct go_context context = { 0 };

	if (!m)
		return context;
	memory->failed = false;
	context.goroutine = target_u64(memory, m + layout->m_curg);
	context.vdso_sp = target_u64(memory, m + layout->m_vdso_sp);
	context.vdso_pc = target_u64(memory, m + layout->m_vdso_pc);
	if (context.goroutine) {
		uint64_t g = context.goroutine;

		context.stack.start = target_u64(memory, g + GO_STACK_LOW);
		context.stack.end = target_u64(memory, g + GO_STACK_HIGH);
		context.sp = target_u64(memory, g + layout->g_sched + GOBUF_SP);
		context.pc = target_u64(memory, g + layout->g_sched + GOBUF_PC);
		context.link = target_u64(memory, g + layout->g_sched_lr);
	}
	context.is_known = !memory->failed;
	return context;
}

struct address_range go_context_needed_stack(const struct go_context *context,
					     const struct arch *arch,
					     const struct runtime_thread *thread)
{
	uint64_t sp = registers_sp(thread->registers);

	if (address_range_holds(context->stack, sp))
		return (struct address_range){ 0 };

	/* It has left for a signal's handler, or for the vDSO, or else at its saved place. */
	const uint64_t places[] = { idiom_interrupted_stack(arch, thread->stack, sp),
				    context->vdso_sp, context->sp };

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (address_range_holds(context->stack, places[i]))
			return (struct address_range){ places[i], context->stack.end };
	return (struct address_range){ 0 };
}

enum switch_kind {
	SWITCH_UNKNOWN,
	SWITCH_CALLS_GO,
	SWITCH_CALLS_C,
	SWITCH_GROWS,
	SWITCH_CALLS_VDSO
};

static enum switch_kind classify(const char *function)
{
	static const struct {
		const char *function;
		enum switch_kind kind;
	} switches[] = {
		{ "runtime.systemstack", SWITCH_CALLS_GO },
		{ "runtime.asmcgocall", SWITCH_CALLS_C },
		{ "runtime.morestack", SWITCH_GROWS },
		{ "runtime.nanotime1", SWITCH_CALLS_VDSO },
		{ "runtime.walltime", SWITCH_CALLS_VDSO },
		{ "runtime.vgetrandom1", SWITCH_CALLS_VDSO },
		{ "time.now", SWITCH_CALLS_VDSO },
	};

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (strcmp(function, switches[i].function) == 0)
			return switches[i].kind;
	return SWITCH_UNKNOWN;
}

static bool find_function(const struct walked_frame *frame, struct go_function *function)
{
	return frame->site && frame->site->source == RULE_FROM_GO_TABLE &&
	       go_table_find(site_table_go(frame->place.table),
			     frame->place.address - frame->in_call, function);
}

/* A goroutine is preempted by way of morestack, above which the scheduler then runs on. */
static bool has_entered_scheduler(const struct walk *walk, const struct go_context *context)
{
	struct go_function function;

	for (size_t i = 0; i < walk->depth; i++)
		if (find_function(&walk->frames[i], &function) &&
		    strcmp(function.name, "runtime.schedule") == 0)
			return true;
	return context->is_known && !context->goroutine;
}

/* If asmcgocall has changed stacks, its frame has the depth of the goroutine's. */
static bool has_left_goroutine(const struct walked_frame *frame, const struct go_context *context,
			       struct stack_memory *stack)
{
	enum { MAX_FRAME_WORDS = 6 };
	uint64_t word;

	for (size_t i = 0; i < MAX_FRAME_WORDS; i++)
		if (stack_read(stack, frame->sp + i * WORD, WORD, &word) &&
		    word == context->stack.end - context->sp)
			return true;
	return false;
}

/* Steps as from any function, with `registers` that are those before it has changed stacks. */
static enum hook_step step_by_table(const struct walk *walk, struct go_function function,
				    const struct registers *registers, struct stack_memory *stack,
				    struct registers *caller)
{
	const struct walked_frame *frame = &walk->frames[walk->depth - 1];
	struct unwind_rule rule;

	function.flags &= ~(unsigned)GO_FUNCTION_WRITES_SP;
	return go_rule(walk->arch, site_table_go(frame->place.table), &function,
		       frame->place.address - frame->in_call, &rule) &&
			       rule_apply(walk->arch, &rule, registers, stack, caller) ?
		       HOOK_SWITCHED :
		       HOOK_FAILED;
}

static enum hook_step step(struct walk_hook *base, const struct walk *walk,
			   const struct registers *registers, struct stack_memory *stack,
			   struct registers *caller)
{
	struct go_hook *hook = CONTAINER_OF(base, struct go_hook, hook);
	const struct go_context *context = hook->context;
	const struct walked_frame *frame = &walk->frames[walk->depth - 1];
	struct go_function function;

	if (!frame->site || !frame->site->rule || frame->site->rule->cfa.kind != RECIPE_UNKNOWN ||
	    !find_function(frame, &function))
		return HOOK_DECLINED;

	enum switch_kind kind = classify(function.name);

	if (kind == SWITCH_GROWS && has_entered_scheduler(walk, context))
		return HOOK_AT_ROOT;
	hook->has_lacked_context = kind && !context->is_known;
	if (!kind || !context->is_known)
		return HOOK_DECLINED;
	if (address_range_holds(context->stack, frame->sp) ||
	    (kind == SWITCH_CALLS_VDSO && !context->vdso_sp))
		return step_by_table(walk, function, registers, stack, caller);
	if (kind == SWITCH_CALLS_VDSO) {
		*caller = registers_from_sp_and_pc(context->vdso_sp, context->vdso_pc);
		return HOOK_SWITCHED;
	}
	/* Until one has made its call, it is not known whether it had to change stacks at all. */
	if (!frame->in_call || !address_range_holds(context->stack, context->sp) ||
	    (kind == SWITCH_CALLS_C && !has_left_goroutine(frame, context, stack)))
		return HOOK_FAILED;

	struct registers saved = registers_from_sp_and_pc(context->sp, context->pc);

	if (kind != SWITCH_GROWS)
		return step_by_table(walk, function, &saved, stack, caller);
	/* morestack has saved the place of its caller, which has no frame yet. */
	*caller = saved;
	if (arch_has_link_register(walk->arch))
		registers_set(caller, REGISTER_LINK, context->link);
	return HOOK_SWITCHED;
}

struct walk_hook *go_hook_begin(struct go_hook *hook, const struct go_context *context)
{
	static const struct go_context unknown = { 0 };

	*hook = (struct go_hook){ .hook.step = step, .context = context ? context : &unknown };
	return &hook->hook;
}
