#include "unwind/rule.h"

#include "unwind/expression.h"

/* How far below the stack pointer an epilogue may leave the slots of restored registers. */
enum { MAX_POPPED_SIZE = 128 };

const struct recipe *rule_find(const struct unwind_rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->recipes[i].number == number)
			return &rule->recipes[i];
	return NULL;
}

/* The value, or the address of the saved value. `cfa` is NULL while that is being worked out. */
static inline bool locate(const struct arch *arch, const struct recipe *recipe,
			  const struct registers *frame, struct stack_memory *stack,
			  const uint64_t *cfa, uint64_t *result)
{
	if (recipe->kind == RECIPE_UNKNOWN)
		return false;
	if (recipe->kind >= RECIPE_EXPRESSION_VALUE)
		return expression_evaluate(arch,
					   cursor_over(recipe->expression, recipe->expression_size),
					   frame, stack, cfa, result);
	if (recipe->base == BASE_CFA && cfa)
		*result = *cfa;
	else if (registers_have(frame, recipe->base))
		*result = frame->values[recipe->base];
	else
		return false;
	*result += (uint64_t)recipe->offset;
	return true;
}

static inline bool is_in_memory(const struct recipe *recipe)
{
	return recipe->kind == RECIPE_SAVED || recipe->kind == RECIPE_EXPRESSION_SAVED;
}

/*
 * Compilers leave a register marked as saved until the return, though once it has been popped the
 * register itself is right. Its slot is then just below the stack pointer, where no copy reaches.
 * gcc finds the slot of a realigned frame's pointer through itself, which then leads out of the
 * frame.
 */
static inline bool was_popped(const struct recipe *recipe, const struct registers *frame,
			      uint64_t cfa, uint64_t address)
{
	uint64_t sp = registers_sp(frame);

	if (recipe->kind == RECIPE_EXPRESSION_SAVED && recipe->number == REGISTER_FP &&
	    address == frame->values[REGISTER_FP])
		return address - sp >= cfa - sp;
	return recipe->number != REGISTER_PC && sp - address - 1 < MAX_POPPED_SIZE;
}

static inline void recover(const struct arch *arch, const struct recipe *recipe,
			   const struct registers *frame, struct stack_memory *stack, uint64_t cfa,
			   struct registers *caller)
{
	uint64_t value;
	bool found = locate(arch, recipe, frame, stack, &cfa, &value);

	if (found && is_in_memory(recipe)) {
		if (was_popped(recipe, frame, cfa, value))
			return;
		found = stack_read(stack, value, sizeof(value), &value);
	}
	if (found)
		registers_set(caller, recipe->number, value);
	else
		registers_forget(caller, recipe->number);
}

bool rule_apply(const struct arch *arch, const struct unwind_rule *rule,
		const struct registers *frame, struct stack_memory *stack, struct registers *caller)
{
	uint64_t cfa;

	if (!locate(arch, &rule->cfa, frame, stack, NULL, &cfa) ||
	    (is_in_memory(&rule->cfa) && !stack_read(stack, cfa, sizeof(cfa), &cfa)))
		return false;
	memcpy(caller, frame,
	       offsetof(struct registers, values) + arch->register_count * sizeof(uint64_t));
	registers_forget(caller, REGISTER_PC);
	registers_forget(caller, REGISTER_LINK);
	registers_set(caller, REGISTER_SP, cfa);
	for (unsigned i = 0; i < rule->count; i++)
		recover(arch, &rule->recipes[i], frame, stack, cfa, caller);
	return registers_have(caller, REGISTER_PC) && registers_have(caller, REGISTER_SP);
}
