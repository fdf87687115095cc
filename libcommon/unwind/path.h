/* What one path through some code does to the registers, in terms of their values at its start. */
#pragma once

#include "unwind/instruction.h"
#include "unwind/rule.h"

enum { PATH_MAX_SLOTS = 12 };

/* As a recipe, from the registers at the start of the path. */
struct term {
	uint8_t kind; /* RECIPE_UNKNOWN, RECIPE_VALUE or RECIPE_SAVED */
	uint8_t base;
	int32_t offset;
};

/* A word of the stack that the path has written. */
struct slot {
	struct term address;
	struct term value;
};

struct path {
	uint64_t address; /* of the next instruction */
	struct term registers[REGISTER_PC];
	struct slot slots[PATH_MAX_SLOTS];
	size_t slot_count;
	struct term call_sp; /* the stack pointer at the last call */
};

static inline struct term term_value(unsigned base, int32_t offset)
{
	return (struct term){ RECIPE_VALUE, (uint8_t)base, offset };
}

static inline bool term_equal(struct term first, struct term second)
{
	return first.kind == second.kind && first.base == second.base &&
	       first.offset == second.offset;
}

struct path path_begin(uint64_t address);

/* Moves on to the instruction after this one. Jumps are the caller's to follow. */
void path_execute(struct path *path, const struct instruction *instruction);

/* The rule for the start of a path that has come to a return. */
bool path_rule_from_return(const struct path *path, struct unwind_rule *rule);

/* The rule for the end of a path that began at the entry of a function. */
bool path_rule_from_entry(const struct path *path, struct unwind_rule *rule);
