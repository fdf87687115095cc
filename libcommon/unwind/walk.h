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
	uint64_t sp; /* the next frame's is this one's canonical frame address */
	uint64_t fp; /* 0 if it is not known */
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

struct walk;

enum hook_step {
	HOOK_DECLINED, /* the frame is not the runtime's, so the usual methods apply */
	HOOK_STEPPED,
	HOOK_SWITCHED, /* the caller is on another stack, which may lie lower */
	HOOK_AT_ROOT,
	HOOK_FAILED, /* the frame is the runtime's, and its caller cannot be found */
};

/*
 * Lets the reader of a runtime step over frames whose layout only it knows. The frame in question
 * is walk->frames[walk->depth - 1], and `registers` are its own. `caller` starts with none known,
 * and needs at least its stack pointer and, as its pc, a return address.
 *
 * The walk checks the caller, and may drop frames again. So whatever the hook notes about a frame
 * it should keep by the frame's index, and use only below the final depth.
 */
struct walk_hook {
	/* Is asked about every frame, before any other method. */
	enum hook_step (*step)(struct walk_hook *hook, const struct walk *walk,
			       const struct registers *registers, struct stack_memory *stack,
			       struct registers *caller);
};

/* Set the fields up to `capacity`. */
struct walk {
	const struct arch *arch;
	struct walk_hook *hook; /* or NULL */
	enum unwind_method method;
	struct walked_frame *frames; /* leaf first */
	size_t capacity;
	size_t depth;
	enum walk_end end;
	bool skips_caller; /* the second frame is not the leaf's caller, but lies further out */
};

/* Only the stack pointer and the program counter have to be known. */
void walk_stack(struct walk *walk, struct code_map *map, const struct registers *registers,
		struct stack_memory *stack);

/* A stack that the kernel or the processor has walked already. */
struct call_chain {
	const uint64_t *addresses; /* leaf first */
	size_t count;
	bool has_call_sites;	/* callers are call instructions, and not found by frame pointers */
	uint64_t link_register; /* or 0 */
};

/* Takes the addresses of the chain, as far as they can be believed. */
void walk_chain(struct walk *walk, struct code_map *map, const struct call_chain *chain);
