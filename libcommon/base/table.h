/*
 * A hash table from 64-bit keys to either pointers or numbers. NULL and 0 mean "absent" and cannot
 * be stored. A zeroed table is empty. It does not own what its pointers lead to.
 *
 * Keys are compared as numbers. If they are hashes, use table_find(), or a dictionary instead.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
	uint64_t key;
	union {
		void *pointer;
		uint64_t number;
	};
};

struct table {
	struct table_entry *entries;
	size_t count;
	size_t capacity; /* 0 or a power of two */
};

/* Frees the table and leaves it empty, ready for use. */
void table_deinit(struct table *table);

/* Where the search for `key` begins. The table must not be empty. */
static inline size_t table_home(const struct table *table, uint64_t key)
{
	return (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15 >> 32) & (table->capacity - 1);
}

/* The entry that holds `key`, or the free one that would. The table must not be empty. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
	size_t index = table_home(table, key);

	while (table->entries[index].number && table->entries[index].key != key)
		index = (index + 1) & (table->capacity - 1);
	return &table->entries[index];
}

/* Announces a lookup of `key`, so that it need not wait for memory when it comes. */
static inline void table_prefetch(const struct table *table, uint64_t key)
{
	if (table->count)
		__builtin_prefetch(&table->entries[table_home(table, key)]);
}

static inline void *table_get(const struct table *table, uint64_t key)
{
	return table->count ? table_probe(table, key)->pointer : NULL;
}

static inline uint64_t table_get_number(const struct table *table, uint64_t key)
{
	return table->count ? table_probe(table, key)->number : 0;
}

/*
 * Looks up by a hash without trusting it: returns the stored pointer that `matches` `wanted`, or
 * NULL. Either way `*hash` becomes the key under which it is, or may be put. Things with one hash
 * take consecutive keys, so nothing may be removed from a table that is used in this way.
 */
static inline void *table_find(const struct table *table, uint64_t *hash,
			       bool (*matches)(const void *stored, const void *wanted),
			       const void *wanted)
{
	void *stored;

	while ((stored = table_get(table, *hash)) && !matches(stored, wanted))
		++*hash;
	return stored;
}

/* These add or replace. */
void table_put(struct table *table, uint64_t key, const void *pointer);
void table_put_number(struct table *table, uint64_t key, uint64_t number);

void table_remove(struct table *table, uint64_t key);

/*
 * Numbers keys from 0 in the order in which they first come, to index a list beside the table. So
 * for a new key the result is the list's count. The table must hold nothing else.
 */
static inline size_t table_index(struct table *table, uint64_t key)
{
	uint64_t number = table_get_number(table, key);

	if (number)
		return number - 1;
	table_put_number(table, key, table->count + 1);
	return table->count - 1;
}

/* The entry after `previous` (NULL for the first), in no useful order; NULL after the last. */
struct table_entry *table_next(const struct table *table, struct table_entry *previous);

/* Visits each entry. Nothing may be added or removed meanwhile. */
#define TABLE_FOR_EACH(entry, table) \
	for (struct table_entry * (entry) = NULL; ((entry) = table_next((table), (entry)));)
