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

/* Where one of the caller's registers is. It has no padding, since rules are compared as bytes. */
struct recipe {
	uint16_t kind;	/* enum recipe_kind */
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
 * a caller's rule uses one only where it knows better, as hand-written assembly does. Only the link
 * register is always lost by a call.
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

/* For a place from which the caller is known to be out of reach. */
#define RULE_THAT_FAILS ((struct unwind_rule){ .cfa.kind = RECIPE_UNKNOWN })

enum rule_source {
	RULE_FROM_NOWHERE, /* only a frame pointer can help */
	RULE_FROM_CFI,
	RULE_FROM_GO_TABLE,
	RULE_FROM_IDIOM,
	RULE_FROM_CODE, /* see trace.h */
};

/* How many of its bytes are in use. */
static inline size_t rule_size(const struct unwind_rule *rule)
{
	return offsetof(struct unwind_rule, recipes) + rule->count * sizeof(struct recipe);
}

/* The recipe for a register, or NULL if it keeps its value. */
const struct recipe *rule_find(const struct unwind_rule *rule, unsigned number);

/* Returns false if the caller's stack pointer or program counter cannot be had. */
bool rule_apply(const struct arch *arch, const struct unwind_rule *rule,
		const struct registers *frame, struct stack_memory *stack,
		struct registers *caller);
