#include "unwind/walk.h"

#include "unwind/idiom.h"

/* How many frames a C library puts beneath main() or a thread's function. */
enum { MAX_STARTUP_FRAMES = 3 };

struct walker {
	struct walk *walk;
	struct code_map *map;
	struct stack_memory *stack;
	struct registers *registers; /* of the last frame */
	struct registers *caller;    /* room for those of the next */
	size_t switched_depth;	/* of the last frame that a hook has found on another stack, or 0 */
	bool sp_is_lower_bound; /* the last frame's real stack pointer may be higher */
};

static struct walked_frame *last_frame(const struct walker *walker)
{
	return &walker->walk->frames[walker->walk->depth - 1];
}

static bool describe_frame(const struct walker *walker, const struct registers *registers,
			   bool in_call, struct walked_frame *frame)
{
	struct code_map *map = walker->map;

	*frame = (struct walked_frame){
		.pc = registers_pc(registers) & walker->walk->arch->code_address_mask,
		.sp = registers_sp(registers),
		.fp = registers_fp(registers),
		.in_call = in_call,
	};
	/* A call that never returns may be the last instruction of a mapping. */
	if (!map->locate(map, frame->pc - in_call, &frame->place))
		return false;
	frame->place.address += in_call;
	if (frame->place.table) {
		frame->site = site_table_find(frame->place.table, frame->place.address, in_call);
		frame->in_call = frame->site->in_call;
	}
	return true;
}

/* A caller is higher up the stack. Only a leaf can have its return address elsewhere. */
static bool is_progress(const struct walked_frame *frame, const struct registers *caller)
{
	return registers_sp(caller) > frame->sp ||
	       (registers_sp(caller) == frame->sp && !frame->in_call);
}

/* Adds the frame of walker->caller, if a function can return to it. */
static inline bool add_caller(struct walker *walker, bool in_call)
{
	struct walked_frame *frame = last_frame(walker);
	struct walked_frame *next = frame + 1;
	struct registers *caller = walker->caller;

	/* A step must go up the stack, unless it leads out of a signal or onto another stack. */
	if ((in_call && walker->walk->depth > walker->switched_depth &&
	     !is_progress(frame, caller)) ||
	    !describe_frame(walker, caller, in_call, next))
		return false;
	if (in_call && next->site && !next->site->is_return_target)
		return false;
	caller->values[REGISTER_PC] = next->pc;
	walker->caller = walker->registers;
	walker->registers = caller;
	walker->sp_is_lower_bound = false;
	walker->walk->depth++;
	return true;
}

static bool step_by(struct walker *walker, const struct unwind_rule *rule)
{
	return rule_apply(walker->walk->arch, rule, walker->registers, walker->stack,
			  walker->caller) &&
	       add_caller(walker, rule->kind == RULE_CALL);
}

static enum hook_step step_by_hook(struct walker *walker)
{
	struct walk *walk = walker->walk;

	if (!walk->hook)
		return HOOK_DECLINED;
	enum hook_step step = walk->hook->step(walk->hook, walk, walker->registers, walker->stack,
					       walker->caller);

	if (step == HOOK_SWITCHED) {
		walker->switched_depth = walk->depth + 1;
		step = HOOK_STEPPED;
	}
	return step == HOOK_STEPPED && !add_caller(walker, true) ? HOOK_FAILED : step;
}

static bool needs_frame_pointer(const struct unwind_rule *rule)
{
	return rule->cfa.kind == RECIPE_VALUE && rule->cfa.base == REGISTER_FP;
}

/* On aarch64, gcc describes a frame by the stack pointer even where it keeps a frame pointer. */
static bool keeps_frame_pointer(const struct arch *arch, const struct unwind_rule *rule)
{
	return needs_frame_pointer(rule) ||
	       (arch_has_link_register(arch) && rule_find(rule, REGISTER_FP));
}

static bool step_by_frame_pointer(struct walker *walker)
{
	const struct arch *arch = walker->walk->arch;
	uint64_t fp = registers_fp(walker->registers);

	if (fp < registers_sp(walker->registers) || fp % sizeof(uint64_t) ||
	    !step_by(walker, idiom_frame_pointer(arch)))
		return false;
	walker->sp_is_lower_bound = arch_has_link_register(arch);
	return true;
}

/* The kernel does not show a blocked thread's frame pointer, but the prologue tells where it is. */
static bool recover_frame_pointer(struct walker *walker)
{
	const struct walked_frame *frame = last_frame(walker);
	int32_t frame_size;

	if (!site_frame_size(frame->place.table, frame->site, &frame_size))
		return false;
	registers_set(walker->registers, REGISTER_FP, frame->sp + (uint64_t)frame_size);
	return true;
}

/* The reverse, after a step by the frame pointer that gave no exact stack pointer. */
static bool recover_stack_pointer(struct walker *walker)
{
	struct walked_frame *frame = last_frame(walker);
	int32_t frame_size;

	if (!site_frame_size(frame->place.table, frame->site, &frame_size) ||
	    frame->fp < frame->sp + (uint64_t)frame_size)
		return false;
	frame->sp = frame->fp - (uint64_t)frame_size;
	registers_set(walker->registers, REGISTER_SP, frame->sp);
	return true;
}

/* On the way back from a signal, the kernel restores the stack pointer before the pc. */
static bool has_left_signal_frame(const struct walker *walker)
{
	const struct walked_frame *frame = last_frame(walker);

	return frame->site->rule->kind == RULE_SIGNAL && frame->site->source == RULE_FROM_IDIOM &&
	       walker->walk->depth == 1 &&
	       !idiom_has_signal_frame(walker->walk->arch, &walker->stack->first, frame->sp);
}

static bool step_by_any_method(struct walker *walker)
{
	const struct site *site = last_frame(walker)->site;

	if (!site || !site->rule)
		return step_by_frame_pointer(walker);
	if (has_left_signal_frame(walker))
		return false;
	if (needs_frame_pointer(site->rule)) {
		if (!registers_have(walker->registers, REGISTER_FP) &&
		    !recover_frame_pointer(walker))
			return false;
	} else if (walker->sp_is_lower_bound && !recover_stack_pointer(walker)) {
		return site->source != RULE_FROM_CFI &&
		       keeps_frame_pointer(walker->walk->arch, site->rule) &&
		       step_by_frame_pointer(walker);
	}
	return step_by(walker, site->rule);
}

/*
 * With a link register, musl starts a program by clearing it and the frame pointer, and jumping.
 * That code has no CFI. Elsewhere such zeros are chance, as while the kernel delivers a signal.
 * To be called after a step has failed.
 */
static bool has_null_caller(const struct walker *walker)
{
	const struct registers *caller = walker->caller;

	return arch_has_link_register(walker->walk->arch) && last_frame(walker)->site &&
	       last_frame(walker)->site->source == RULE_FROM_CODE &&
	       registers_have(caller, REGISTER_PC) && registers_have(caller, REGISTER_FP) &&
	       !registers_fp(caller) &&
	       !(registers_pc(caller) & walker->walk->arch->code_address_mask);
}

static bool is_at_root(const struct walker *walker)
{
	const struct site *site = last_frame(walker)->site;

	return site && site->rule && site->rule->kind == RULE_ROOT;
}

/*
 * Whether the last frame is in a call, and known to keep no frame pointer. Following the chain
 * from there would silently drop its caller.
 */
static bool breaks_chain(const struct walker *walker)
{
	const struct walked_frame *frame = last_frame(walker);

	return frame->in_call && frame->site && frame->site->source == RULE_FROM_CFI &&
	       !keeps_frame_pointer(walker->walk->arch, frame->site->rule);
}

static enum walk_end explain_halt(const struct walker *walker)
{
	const struct site *site = last_frame(walker)->site;

	if (walker->stack->missed)
		return WALK_OUT_OF_STACK;
	if (site && site->rule && needs_frame_pointer(site->rule) &&
	    !registers_have(walker->registers, REGISTER_FP))
		return WALK_NO_FRAME_POINTER;
	return WALK_OUT_OF_RULES;
}

/* Walks until there are `limit` frames, or with `chain_only` to where frame pointers end. */
static enum walk_end walk_on(struct walker *walker, size_t limit, bool chain_only)
{
	while (!is_at_root(walker)) {
		if (chain_only && breaks_chain(walker))
			return WALK_OUT_OF_RULES;
		if (walker->walk->depth >= limit)
			return WALK_TOO_DEEP;
		walker->stack->missed = 0;
		walker->caller->known = 0;
		enum hook_step step = step_by_hook(walker);

		if (step == HOOK_STEPPED || (step == HOOK_DECLINED && step_by_any_method(walker)))
			continue;
		if (step == HOOK_AT_ROOT || (step == HOOK_DECLINED && has_null_caller(walker)))
			break;
		return explain_halt(walker);
	}
	return WALK_AT_ROOT;
}

/* C libraries are built without frame pointers, so a whole chain ends just short of the root. */
static bool cross_startup_frames(struct walker *walker)
{
	struct walk *walk = walker->walk;
	size_t depth = walk->depth;
	const struct site *callee = depth > 1 ? walk->frames[depth - 2].site : NULL;

	if (depth < 2 || depth + MAX_STARTUP_FRAMES > walk->capacity ||
	    (callee && callee->source == RULE_FROM_CFI &&
	     !keeps_frame_pointer(walk->arch, callee->rule)))
		return false;
	if (walk_on(walker, depth + MAX_STARTUP_FRAMES - 1, false) == WALK_AT_ROOT)
		return true;
	walk->depth = depth;
	return false;
}

/* A new thread returns from clone() with 0, at a place whose rule is for its parent's stack. */
static bool is_new_thread(const struct walk *walk, const struct registers *registers)
{
	const struct walked_frame *leaf = &walk->frames[0];
	unsigned result = walk->arch->result_register;

	return leaf->site && registers_have(registers, result) && !registers->values[result] &&
	       site_may_begin_thread(leaf->place.table, leaf->site);
}

void walk_stack(struct walk *walk, struct code_map *map, const struct registers *registers,
		struct stack_memory *stack)
{
	struct registers sets[2] = { *registers };
	struct walker walker = { walk, map, stack, &sets[0], &sets[1], 0, false };
	bool chain_only = walk->method == UNWIND_FRAME_POINTERS;

	walk->depth = 0;
	walk->end = WALK_NO_START;
	walk->skips_caller = false;
	if (!registers_have(registers, REGISTER_PC) || !registers_have(registers, REGISTER_SP))
		return;
	idiom_undo_partial_delivery(walk->arch, &stack->first, walker.registers);
	if (!describe_frame(&walker, walker.registers, false, &walk->frames[0]))
		return;
	walk->depth = 1;
	walk->end = registers->foreign ? WALK_OUT_OF_RULES :
					 walk_on(&walker, walk->capacity, chain_only);
	if (chain_only && walk->end == WALK_OUT_OF_RULES && cross_startup_frames(&walker))
		walk->end = WALK_AT_ROOT;
	if (walk->end != WALK_AT_ROOT && is_new_thread(walk, registers)) {
		walk->depth = 1;
		walk->end = WALK_AT_ROOT;
	}
}

/* Returns false unless the walk may go on from the new frame. */
static bool add_chained_frame(const struct walker *walker, uint64_t address, bool in_call)
{
	struct walk *walk = walker->walk;
	struct registers registers = registers_from_sp_and_pc(0, address);
	struct walked_frame *frame = &walk->frames[walk->depth];

	if (walk->depth == walk->capacity || !describe_frame(walker, &registers, in_call, frame) ||
	    (in_call && frame->site && !frame->site->is_return_target))
		return false;
	walk->depth++;
	walk->end = is_at_root(walker) ? WALK_AT_ROOT : WALK_OUT_OF_RULES;
	return walk->end != WALK_AT_ROOT && !breaks_chain(walker);
}

/* Whether the frame pointer is known not to be the leaf's own, as in a prologue. */
static bool leaf_lacks_frame(const struct walk *walk)
{
	const struct walked_frame *leaf = &walk->frames[0];
	const struct unwind_rule *rule = leaf->site ? leaf->site->rule : NULL;

	if (!rule)
		return false;
	if (leaf->site->source == RULE_FROM_CFI)
		return !keeps_frame_pointer(walk->arch, rule);
	return rule->cfa.kind == RECIPE_VALUE && rule->cfa.base == REGISTER_SP &&
	       rule->cfa.offset == (int32_t)walk->arch->call_push_size;
}

/*
 * The chain leaves out the caller of a leaf that has no frame. A link register may still hold it.
 * Returns false unless the rest of the chain is of use.
 */
static bool pass_frameless_leaf(const struct walker *walker, uint64_t link_register)
{
	const struct unwind_rule *rule = last_frame(walker)->site->rule;
	const struct recipe *return_address = rule_find(rule, REGISTER_PC);

	if (rule_find(rule, REGISTER_FP)) /* so it may hold anything by now */
		return false;
	if (link_register && return_address && return_address->kind == RECIPE_VALUE &&
	    return_address->base == REGISTER_LINK)
		return add_chained_frame(walker, link_register, true);
	walker->walk->skips_caller = true;
	return true;
}

void walk_chain(struct walk *walk, struct code_map *map, const struct call_chain *chain)
{
	const struct walker walker = { .walk = walk, .map = map };
	bool by_frame_pointers = !chain->has_call_sites;

	walk->depth = 0;
	walk->end = WALK_NO_START;
	walk->skips_caller = false;
	if (!chain->count || !add_chained_frame(&walker, chain->addresses[0], false))
		return;
	if (by_frame_pointers && leaf_lacks_frame(walk) &&
	    !pass_frameless_leaf(&walker, chain->link_register))
		return;
	for (size_t i = 1; i < chain->count; i++)
		if (!add_chained_frame(&walker, chain->addresses[i], by_frame_pointers))
			break;

	/* In code without frame pointers, one stray return address can pass for a chain. */
	if (walk->skips_caller && walk->depth <= 2) {
		walk->depth = 1;
		walk->end = WALK_OUT_OF_RULES;
		walk->skips_caller = false;
	}
}
