/* The sampled blocks that have not been freed. One thread at a time may use the table. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct block {
	uintptr_t address; /* 0 in a free slot */
	uint64_t number;
	uint64_t weight;
	size_t length; /* of a mapping; or 0 */
	bool is_reported;
};

/* A zeroed table is empty. Its memory is not passed on to the child of a fork. */
struct block_table {
	struct block *slots;
	size_t count;
	size_t capacity;
};

void block_table_deinit(struct block_table *table);

/* Returns NULL if there is none. The result is valid until the table changes. */
struct block *block_table_find(const struct block_table *table, uintptr_t address);

/* Returns false if there is no memory for one more block. */
bool block_table_reserve(struct block_table *table);

/* There must be room, and no block with that address. */
void block_table_add(struct block_table *table, struct block block);

void block_table_remove(struct block_table *table, struct block *block);

/*
 * Counts the blocks by their addresses, in steps of 256 bytes, so that free() needs no lock and
 * only one load, from a few cache lines.
 */
enum { BLOCK_FILTER_SIZE = 1 << 20 };
extern _Atomic uint8_t block_filter[BLOCK_FILTER_SIZE];

static inline _Atomic uint8_t *block_filter_at(uintptr_t address)
{
	return &block_filter[(address >> 8) % BLOCK_FILTER_SIZE];
}

static inline bool block_may_be_sampled(const void *block)
{
	return __builtin_expect(
		atomic_load_explicit(block_filter_at((uintptr_t)block), memory_order_relaxed), 0);
}

#pragma GCC visibility pop
