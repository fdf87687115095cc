/* Machine instructions, understood as far as they move the stack and the flow of control. */
#pragma once

#include "unwind/code.h"

enum operation {
	OPERATION_OTHER,
	OPERATION_PADDING,
	OPERATION_MOVE,	 /* target = source + offset */
	OPERATION_LOAD,	 /* target = memory[source + offset] */
	OPERATION_STORE, /* memory[target + offset] = source */
	OPERATION_PUSH,	 /* source */
	OPERATION_POP,	 /* target */
	OPERATION_LEAVE,
	OPERATION_SYSTEM_CALL,
	OPERATION_CALL,	  /* to next + offset; an indirect one has a source */
	OPERATION_BRANCH, /* perhaps to next + offset */

	/* After these, control does not reach the next instruction. */
	OPERATION_JUMP,		 /* to next + offset */
	OPERATION_COMPUTED_JUMP, /* a switch, or a tail call through a pointer */
	OPERATION_RETURN,	 /* or a tail call to another module, which comes to the same */
	OPERATION_TRAP,		 /* or bytes that are no instruction */
};

/* As a source or a target: something other than a whole general register. */
enum { OPERAND_OTHER = 0xff };

struct instruction {
	enum operation operation;
	uint8_t target; /* DWARF register numbers */
	uint8_t source;
	int32_t offset;
	uint64_t next; /* the address after it */
};

/* Writes to registers other than the stack pointer may be reported as OPERATION_OTHER. */
struct instruction instruction_decode(struct code *code, uint64_t address);

/* Whether the bytes before `address` can be read as a call. */
bool instruction_follows_call(struct code *code, uint64_t address);

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->operation < OPERATION_JUMP;
}

static inline uint64_t instruction_destination(const struct instruction *instruction)
{
	return instruction->next + (uint64_t)instruction->offset;
}
