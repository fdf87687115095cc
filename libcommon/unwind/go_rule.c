#include "unwind/go_rule.h"

#include "base/memory.h"

enum { SAVED_LINK_SIZE = 16 };

/* The scheduler, which runs on top of mcall, works for no goroutine. Go's profiler agrees. */
static bool is_root(const struct go_function *function)
{
	static const char *const names[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(function->name, names[i]) == 0)
			return true;
	return false;
}

/*
 * To preempt a goroutine, a signal's handler makes it look as though the interrupted instruction
 * had called asyncPreempt. Where a call pushes nothing, it first pushes the link register.
 */
static void allow_for_preemption(const struct arch *arch, int32_t delta, struct unwind_rule *rule)
{
	rule->kind = RULE_SIGNAL;
	if (arch->call_push_size)
		return;
	rule->cfa = recipe_value(REGISTER_SP, delta + SAVED_LINK_SIZE);
	rule_add(rule, REGISTER_LINK, recipe_saved(BASE_CFA, -SAVED_LINK_SIZE));
}

bool go_rule(const struct arch *arch, const struct go_table *table,
	     const struct go_function *function, uint64_t address, struct unwind_rule *rule)
{
	int32_t pushed = (int32_t)arch->call_push_size;
	int32_t delta;

	*rule = (struct unwind_rule){ .kind = is_root(function) ? RULE_ROOT : RULE_CALL };
	/* The callers of a function that switches stacks are on one of which there is no copy. */
	if (rule->kind == RULE_ROOT || (function->flags & GO_FUNCTION_WRITES_SP))
		return true;
	if (!go_function_sp_delta(table, function, address, &delta) || delta < 0 ||
	    delta > INT32_MAX - SAVED_LINK_SIZE)
		return false;
	rule->cfa = recipe_value(REGISTER_SP, delta + pushed);
	if (pushed)
		rule_add(rule, REGISTER_PC, recipe_saved(BASE_CFA, -pushed));
	else if (delta)
		rule_add(rule, REGISTER_PC, recipe_saved(REGISTER_SP, 0));
	else
		rule_add(rule, REGISTER_PC, recipe_value(REGISTER_LINK, 0));
	if (!strcmp(function->name, "runtime.asyncPreempt"))
		allow_for_preemption(arch, delta, rule);
	return true;
}
