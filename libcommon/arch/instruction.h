/* Machine instructions, understood as far as they move the stack and the flow of control. */
#pragma once

#include "arch/registers.h"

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
	OPERATION_CALL,	  /* to next + offset, unless it is indirect */
	OPERATION_BRANCH, /* perhaps to next + offset */

	/* After these, control does not reach the next instruction. */
	OPERATION_JUMP,		 /* to next + offset */
	OPERATION_COMPUTED_JUMP, /* a switch, or a tail call through a pointer */
	OPERATION_RETURN,	 /* or a tail call to another module, which comes to the same */
	OPERATION_TRAP,		 /* or bytes that are no instruction */
};

/* As a source or a target: something other than a whole general register. */
enum { OPERAND_OTHER = REGISTER_NONE };

struct instruction {
	enum operation operation;
	uint8_t target; /* registers have the numbers of registers.h */
	uint8_t source;
	bool is_indirect; /* a call through a pointer */

	/* A load or a store may move a second register, to or from the next word... */
	bool is_pair;
	uint8_t second;
	int32_t writeback; /* ...and may then add this to the register that holds the address */

	int32_t offset;
	uint64_t next; /* the address after it */
};

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->operation < OPERATION_JUMP;
}

static inline uint64_t instruction_destination(const struct instruction *instruction)
{
	return instruction->next + (uint64_t)instruction->offset;
}

/* For the decoders. */

static inline struct instruction instruction_with(enum operation operation, unsigned target,
						  unsigned source, int32_t offset)
{
	return (struct instruction){ .operation = operation,
				     .target = (uint8_t)target,
				     .source = (uint8_t)source,
				     .offset = offset };
}

static inline struct instruction instruction_plain(enum operation operation, int32_t offset)
{
	return instruction_with(operation, OPERAND_OTHER, OPERAND_OTHER, offset);
}

/* One that gives `target` a value that is not followed. */
static inline struct instruction instruction_overwrite(unsigned target)
{
	return instruction_with(OPERATION_MOVE, target, OPERAND_OTHER, 0);
}

static inline struct instruction instruction_indirect_call(void)
{
	struct instruction call = instruction_plain(OPERATION_CALL, 0);

	call.is_indirect = true;
	return call;
}
