#include "base/table.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SMALL_CAPACITY = 4096 };

void table_deinit(struct table *table)
{
	free(table->entries);
	*table = (struct table){ 0 };
}

/* A small table quadruples, since moving its entries costs more than the memory would. */
static void grow(struct table *table)
{
	struct table grown = { .count = table->count };

	grown.capacity = MAX(table->capacity * (table->capacity < SMALL_CAPACITY ? 4 : 2), 16);
	grown.entries = memory_allocate(grown.capacity, sizeof(*grown.entries));
	TABLE_FOR_EACH(entry, table)
		*table_probe(&grown, entry->key) = *entry;
	free(table->entries);
	*table = grown;
}

void table_put_number(struct table *table, uint64_t key, uint64_t number)
{
	if (table->count * 3 >= table->capacity * 2)
		grow(table);
	struct table_entry *entry = table_probe(table, key);
	table->count += !entry->number;
	*entry = (struct table_entry){ .key = key, .number = number };
}

void table_put(struct table *table, uint64_t key, const void *pointer)
{
	_Static_assert(sizeof(pointer) == sizeof(uint64_t), "a pointer must fill an entry");
	table_put_number(table, key, (uintptr_t)pointer);
}

/* Later entries of the cluster move back into the hole, so lookups need no tombstones. */
void table_remove(struct table *table, uint64_t key)
{
	if (!table_get_number(table, key))
		return;
	size_t mask = table->capacity - 1;
	size_t hole = (size_t)(table_probe(table, key) - table->entries);

	for (size_t i = (hole + 1) & mask; table->entries[i].number; i = (i + 1) & mask) {
		size_t displacement = (i - table_home(table, table->entries[i].key)) & mask;

		if (displacement >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole].number = 0;
	table->count--;
}

struct table_entry *table_next(const struct table *table, struct table_entry *previous)
{
	size_t index = previous ? (size_t)(previous - table->entries) + 1 : 0;

	for (; index < table->capacity; index++)
		if (table->entries[index].number)
			return &table->entries[index];
	return NULL;
}
