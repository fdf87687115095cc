/* What is known of a thread's stack: a few runs of bytes, copied from the target. */
#pragma once

#include "base/cursor.h"

/* Bytes of a thread's stack. */
struct stack_copy {
	uint64_t address; /* of the first, in the target */
	const uint8_t *bytes;
	size_t size;
};

/* A cursor on `copy` from `address` on, which has failed if the copy does not reach there. */
static inline struct cursor stack_copy_at(const struct stack_copy *copy, uint64_t address)
{
	struct cursor cursor = cursor_over(copy->bytes, copy->size);

	cursor_bytes(&cursor, address - copy->address);
	return cursor;
}

/* Set the two copies, of which the second may be empty, and zero the rest. */
struct stack_memory {
	struct stack_copy first; /* where they overlap, this one counts */
	struct stack_copy second;

	/* Set by reading. */
	bool needed_second;
	unsigned agreements; /* reads that both copies held */
	unsigned disagreements;
	uint64_t missed; /* the last address that neither held, or 0 */
};

static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, size_t size,
				   uint64_t *value)
{
	struct cursor cursor = stack_copy_at(copy, address);

	*value = cursor_fixed(&cursor, size);
	return !cursor.failed;
}

/* Reads an integer of up to 8 bytes. Returns false if neither copy holds it. */
static inline bool stack_read(struct stack_memory *stack, uint64_t address, size_t size,
			      uint64_t *value)
{
	uint64_t other = 0;
	bool in_first = stack_copy_read(&stack->first, address, size, value);
	bool in_second =
		stack->second.size && stack_copy_read(&stack->second, address, size, &other);

	if (in_first && in_second) {
		stack->agreements += *value == other;
		stack->disagreements += *value != other;
	} else if (in_second) {
		stack->needed_second = true;
		*value = other;
	} else if (!in_first) {
		stack->missed = address;
	}
	return in_first || in_second;
}
