#include "unwind/go_rule.h"

#include "base/memory.h"

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* The scheduler, which runs on top of mcall, works for no goroutine. Go's profiler agrees. */
static bool is_root(const struct go_function *function)
{
	static const char *const names[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall" };

	return is_among(function->name, names, COUNT_OF(names));
}

/* Their callers are on another stack, of which there is no copy. Before Go 1.17, no flag tells. */
static bool switches_stacks(const struct go_function *function)
{
	static const char *const names[] = { "runtime.systemstack", "runtime.morestack",
					     "runtime.asmcgocall", "runtime.cgocallback" };

	return (function->flags & GO_FUNCTION_WRITES_SP) ||
	       is_among(function->name, names, COUNT_OF(names));
}

bool go_rule(const struct arch *arch, const struct go_table *table,
	     const struct go_function *function, uint64_t address, struct unwind_rule *rule)
{
	int32_t pushed = (int32_t)arch->call_push_size;
	int32_t delta;

	*rule = (struct unwind_rule){ .kind = is_root(function) ? RULE_ROOT : RULE_CALL };
	if (rule->kind == RULE_ROOT || switches_stacks(function))
		return true;
	if (!go_function_sp_delta(table, function, address, &delta) || delta < 0 ||
	    delta > INT32_MAX - pushed)
		return false;
	rule->cfa = recipe_value(REGISTER_SP, delta + pushed);
	if (pushed)
		rule_add(rule, REGISTER_PC, recipe_saved(BASE_CFA, -pushed));
	else if (delta)
		rule_add(rule, REGISTER_PC, recipe_saved(REGISTER_SP, 0));
	else
		rule_add(rule, REGISTER_PC, recipe_value(REGISTER_LINK, 0));
	return true;
}
