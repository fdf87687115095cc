#include "prof-record/target/heap/blocks.h"

#include "base/hash.h"
#include "prof-record/target/heap/kernel.h"

enum { FIRST_CAPACITY = 128 };

_Atomic uint8_t block_filter[BLOCK_FILTER_SIZE];

/* A count that has reached its limit stays there. */
static void count_in_filter(uintptr_t address, int change)
{
	_Atomic uint8_t *counter = block_filter_at(address);
	uint8_t count = atomic_load_explicit(counter, memory_order_relaxed);

	if (count < UINT8_MAX)
		atomic_store_explicit(counter, (uint8_t)(count + change), memory_order_relaxed);
}

static void unmap_slots(const struct block_table *table)
{
	if (table->slots)
		KERNEL_CALL(SYS_munmap, table->slots, table->capacity * sizeof(struct block));
}

void block_table_deinit(struct block_table *table)
{
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].address)
			count_in_filter(table->slots[i].address, -1);
	unmap_slots(table);
	*table = (struct block_table){ 0 };
}

/* The slot that holds `address`, or the free one that would. */
static struct block *probe(const struct block_table *table, uintptr_t address)
{
	for (uint64_t index = hash_number(0, address);; index++) {
		struct block *slot = &table->slots[index & (table->capacity - 1)];

		if (!slot->address || slot->address == address)
			return slot;
	}
}

struct block *block_table_find(const struct block_table *table, uintptr_t address)
{
	struct block *slot = table->count ? probe(table, address) : NULL;

	return slot && slot->address ? slot : NULL;
}

bool block_table_reserve(struct block_table *table)
{
	if (2 * table->count < table->capacity)
		return true;

	size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
	struct block_table grown = {
		kernel_map(NULL, capacity * sizeof(struct block), -1, MADV_DONTFORK),
		table->count,
		capacity,
	};

	if (!grown.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].address)
			*probe(&grown, table->slots[i].address) = table->slots[i];
	unmap_slots(table);
	*table = grown;
	return true;
}

void block_table_add(struct block_table *table, struct block block)
{
	*probe(table, block.address) = block;
	table->count++;
	count_in_filter(block.address, 1);
}

void block_table_remove(struct block_table *table, struct block *block)
{
	count_in_filter(block->address, -1);
	block->address = 0;
	table->count--;

	/* The blocks behind it may have been pushed past its slot, so they are placed again. */
	for (size_t index = (size_t)(block - table->slots) + 1;; index++) {
		struct block *slot = &table->slots[index & (table->capacity - 1)];
		struct block moved = *slot;

		if (!moved.address)
			return;
		slot->address = 0;
		*probe(table, moved.address) = moved;
	}
}
