/*
 * A hash table whose keys are runs of bytes. It keeps a copy of each key and compares it whole, so
 * equal hashes do no harm. A zeroed dictionary is empty. It does not own what its values lead to.
 */
#pragma once

#include <string.h>

#include "base/arena.h"
#include "base/table.h"

union dictionary_value {
	void *pointer;
	const void *constant;
	uint64_t number;
};

struct dictionary {
	struct table entries; /* its `count` is the number of keys */
	struct arena arena;   /* its `size` is the memory that they take */
};

/* Frees the dictionary and leaves it empty, ready for use. */
void dictionary_deinit(struct dictionary *dictionary);

/* The value of `key`, which is added with a zeroed value if it is new. The value never moves. */
union dictionary_value *dictionary_at(struct dictionary *dictionary, const void *key, size_t size);

/* The value of `key`, or NULL if it was never added. */
union dictionary_value *dictionary_find(const struct dictionary *dictionary, const void *key,
					size_t size);

static inline union dictionary_value *dictionary_at_text(struct dictionary *dictionary,
							 const char *text)
{
	return dictionary_at(dictionary, text, strlen(text));
}

/* Numbers the keys from 0, in the order in which they first come. It must store nothing else. */
size_t dictionary_index(struct dictionary *dictionary, const void *key, size_t size);

/* The key's struct of `record_size` bytes. It starts zeroed, and the dictionary owns it. */
void *dictionary_record(struct dictionary *dictionary, const void *key, size_t size,
			size_t record_size);

/* These take a key that is made of numbers. Cast a pointer to uintptr_t. */
#define NUMBERS_KEY(...) \
	(const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })
#define DICTIONARY_AT(dictionary, ...) dictionary_at((dictionary), NUMBERS_KEY(__VA_ARGS__))
#define DICTIONARY_INDEX(dictionary, ...) dictionary_index((dictionary), NUMBERS_KEY(__VA_ARGS__))
#define DICTIONARY_RECORD(dictionary, type, ...) \
	((type *)dictionary_record((dictionary), NUMBERS_KEY(__VA_ARGS__), sizeof(type)))

/* The dictionary's copy of the key of `value`, aligned for numbers. A zero byte follows it. */
const char *dictionary_key(const union dictionary_value *value);
