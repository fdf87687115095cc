#include "base/dictionary.h"

#include "base/hash.h"

struct dictionary_entry {
	union dictionary_value value;
	size_t size;
	char key[];
};

struct dictionary_query {
	const void *key;
	size_t size;
};

void dictionary_deinit(struct dictionary *dictionary)
{
	table_deinit(&dictionary->entries);
	arena_deinit(&dictionary->arena);
}

static bool has_key(const void *stored, const void *wanted)
{
	const struct dictionary_entry *entry = stored;
	const struct dictionary_query *query = wanted;

	return entry->size == query->size &&
	       (query->size == 0 || !memcmp(entry->key, query->key, query->size));
}

static struct dictionary_entry *find_entry(const struct dictionary *dictionary, const void *key,
					   size_t size, uint64_t *hash)
{
	*hash = hash_keyed(0, key, size);
	return table_find(&dictionary->entries, hash, has_key,
			  &(struct dictionary_query){ key, size });
}

union dictionary_value *dictionary_at(struct dictionary *dictionary, const void *key, size_t size)
{
	uint64_t hash;
	struct dictionary_entry *entry = find_entry(dictionary, key, size, &hash);

	if (entry)
		return &entry->value;
	entry = arena_allocate(&dictionary->arena, 1, sizeof(*entry) + size + 1);
	entry->size = size;
	if (size)
		memcpy(entry->key, key, size);
	table_put(&dictionary->entries, hash, entry);
	return &entry->value;
}

union dictionary_value *dictionary_find(const struct dictionary *dictionary, const void *key,
					size_t size)
{
	uint64_t hash;
	struct dictionary_entry *entry = find_entry(dictionary, key, size, &hash);

	return entry ? &entry->value : NULL;
}

size_t dictionary_index(struct dictionary *dictionary, const void *key, size_t size)
{
	union dictionary_value *value = dictionary_at(dictionary, key, size);

	if (!value->number)
		value->number = dictionary->entries.count;
	return value->number - 1;
}

void *dictionary_record(struct dictionary *dictionary, const void *key, size_t size,
			size_t record_size)
{
	union dictionary_value *value = dictionary_at(dictionary, key, size);

	if (!value->pointer)
		value->pointer = arena_allocate(&dictionary->arena, 1, record_size);
	return value->pointer;
}

const char *dictionary_key(const union dictionary_value *value)
{
	return ((const struct dictionary_entry *)value)->key;
}
