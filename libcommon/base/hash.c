#include "base/hash.h"

#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t word;

	hash = hash_number(hash, size);
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_number(hash, word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *next++;
	return hash_number(hash, word);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash_number(hash, UINT64_MAX);
}
