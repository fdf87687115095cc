/*
 * Walks a stack from the leaf to the root, choosing a method for each frame: call frame
 * information, else the code itself, else the frame pointer. The stack is never searched for
 * likely return addresses: when no method leads to code that can be returned to, the walk is cut.
 */
#pragma once

#include "unwind/sites.h"

enum unwind_method { UNWIND_AUTO, UNWIND_FRAME_POINTERS }; /* the words of --unwind */

/* What is at an address of the target. */
struct code_place {
	struct site_table *table; /* NULL for code with no usable file, such as a JIT's */
	uint64_t address;	  /* link-time */
	bool has_address;	  /* always, if there is a table */
	void *owner;		  /* the map's own business */
};

/* The target's executable memory. */
struct code_map {
	/* Returns false if `pc` is not in it. */
	bool (*locate)(struct code_map *map, uint64_t pc, struct code_place *place);
};

struct walked_frame {
	uint64_t pc;
	uint64_t sp;
	struct code_place place;
	struct site *site; /* NULL if the place has no table */
	bool in_call;	   /* `pc` is a return address */
};

enum walk_end {
	WALK_AT_ROOT,
	WALK_OUT_OF_STACK,     /* the next frame is beyond what was copied */
	WALK_OUT_OF_RULES,     /* no method leads on from the last frame */
	WALK_NO_FRAME_POINTER, /* the last frame needs it, and its prologue does not tell it */
	WALK_TOO_DEEP,
	WALK_NO_START, /* the registers are unknown, or do not point at code */
};

/* Set the first three fields. */
struct walk {
	enum unwind_method method;
	struct walked_frame *frames; /* leaf first */
	size_t capacity;
	size_t depth;
	enum walk_end end;
};

/* Only the stack pointer and the program counter have to be known. */
void walk_stack(struct walk *walk, struct code_map *map, const struct registers *registers,
		struct stack *stack);
