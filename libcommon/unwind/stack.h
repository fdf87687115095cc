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

enum { STACK_MAX_COPIES = 3 };

struct stack {
	struct stack_copy copies[STACK_MAX_COPIES]; /* where they overlap, the first counts */
	size_t count;
	unsigned used;	 /* set by reading: a bit for each copy that was read */
	uint64_t missed; /* set by reading: the last address that no copy held, or 0 */
};

/* Reads an integer of up to 8 bytes. Returns false if no copy holds it. */
static inline bool stack_read(struct stack *stack, uint64_t address, size_t size, uint64_t *value)
{
	for (size_t i = 0; i < stack->count; i++) {
		struct cursor cursor = stack_copy_at(&stack->copies[i], address);

		*value = cursor_fixed(&cursor, size);
		if (!cursor.failed) {
			stack->used |= 1U << i;
			return true;
		}
	}
	stack->missed = address;
	return false;
}
