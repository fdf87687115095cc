/* What one path through some code does to the registers, in terms of their values at its start. */
#pragma once

#include "unwind/rule.h"

enum { PATH_MAX_SLOTS = 14 };

/* As a recipe, from the registers at the start of the path. */
struct term {
	uint8_t kind; /* RECIPE_UNKNOWN, RECIPE_VALUE or RECIPE_SAVED */
	uint8_t base;
	int8_t addend; /* to a value that was loaded */
	int32_t offset;
};

/* A word of the stack that the path has written. */
struct slot {
	struct term address;
	struct term value;
};

struct path {
	const struct arch *arch;
	uint64_t address; /* of the next instruction */
	struct term registers[REGISTER_COUNT];
	struct slot slots[PATH_MAX_SLOTS];
	size_t slot_count;
	/* The stack pointer at the last call or computed jump, which may have left the function. */
	struct term doubtful_sp;
	struct term pushed; /* the value, if the last change to the stack pointer was a push */
	bool has_pushed;
	bool is_leaving; /* the last change to the stack pointer released some stack */
};

static inline struct term term_value(unsigned base, int32_t offset)
{
	return (struct term){ .kind = RECIPE_VALUE, .base = (uint8_t)base, .offset = offset };
}

static inline bool term_equal(struct term first, struct term second)
{
	return first.kind == second.kind && first.base == second.base &&
	       first.addend == second.addend && first.offset == second.offset;
}

struct path path_begin(const struct arch *arch, uint64_t address);

/* Forgets what a call that has just returned may have changed. */
void path_return_from_call(struct path *path);

/* Moves on to the instruction after this one. Jumps are the caller's to follow. */
void path_execute(struct path *path, const struct instruction *instruction);

/* The rule for the start of a path that has come to a return. */
bool path_rule_from_return(const struct path *path, struct unwind_rule *rule);

/* Whether the frame pointer leads to its saved value, on a path from a function's entry. */
bool path_has_frame_record(const struct path *path);

/* Whether the stack is as it must be for a call, if the path began at the entry of a function. */
bool path_may_call(const struct path *path);

/* The rule for the end of a path that began at the entry of a function. */
bool path_rule_from_entry(const struct path *path, struct unwind_rule *rule);
