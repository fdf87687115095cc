/* How to get from one frame's registers to its caller's, whichever way that was found out. */
#pragma once

#include "arch/arch.h"
#include "unwind/stack.h"

/* As a recipe's base: the canonical frame address, which is the caller's stack pointer. */
enum { BASE_CFA = REGISTER_COUNT };

enum recipe_kind {
	RECIPE_UNKNOWN,
	RECIPE_VALUE,		 /* base + offset */
	RECIPE_SAVED,		 /* in memory at base + offset */
	RECIPE_EXPRESSION_VALUE, /* the result of a DWARF expression */
	RECIPE_EXPRESSION_SAVED, /* in memory at that result */
};

/* Where one of the caller's registers is. */
struct recipe {
	uint8_t kind;	/* enum recipe_kind */
	uint8_t number; /* of the register that it recovers */
	uint8_t base;	/* a register of the frame, or BASE_CFA */
	union {
		int32_t offset;
		uint32_t expression_size;
	};
	const uint8_t *expression; /* not owned */
};

enum rule_kind {
	RULE_CALL,
	RULE_SIGNAL, /* the frame was made by the kernel, and its "caller" was interrupted */
	RULE_ROOT,   /* there is no caller */
};

/*
 * Registers without a recipe keep their values. That is wrong for those that a call may change, but
 * a caller's rule uses one only where it knows better, as hand-written assembly does.
 */
struct unwind_rule {
	enum rule_kind kind;
	unsigned count;
	struct recipe cfa;
	struct recipe recipes[REGISTER_COUNT];
};

static inline struct recipe recipe_value(unsigned base, int32_t offset)
{
	return (struct recipe){ .kind = RECIPE_VALUE, .base = (uint8_t)base, .offset = offset };
}

static inline struct recipe recipe_saved(unsigned base, int32_t offset)
{
	return (struct recipe){ .kind = RECIPE_SAVED, .base = (uint8_t)base, .offset = offset };
}

/* Sets the recipe of a register that has none yet. */
static inline void rule_add(struct unwind_rule *rule, unsigned number, struct recipe recipe)
{
	recipe.number = (uint8_t)number;
	rule->recipes[rule->count++] = recipe;
}

/* Equal for equal rules. */
uint64_t rule_hash(const struct unwind_rule *rule);

/* Returns false if the caller's stack pointer or program counter cannot be had. */
bool rule_apply(const struct arch *arch, const struct unwind_rule *rule,
		const struct registers *frame, struct stack *stack, struct registers *caller);
