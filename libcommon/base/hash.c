#include "base/hash.h"

#include <string.h>

/* One wide multiplication takes in two words. */
static uint64_t hash_pair(uint64_t hash, uint64_t first, uint64_t second)
{
	unsigned __int128 product = (unsigned __int128)(first ^ hash ^ 0xd6e8feb86659fd93) *
				    (second ^ 0x9e3779b97f4a7c15);

	return hash + ((uint64_t)product ^ (uint64_t)(product >> 64));
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t words[2] = { 0, 0 };

	hash = hash_number(hash, size);
	for (size_t done = 0; done + sizeof(words) < size; done += sizeof(words)) {
		memcpy(words, next + done, sizeof(words));
		hash = hash_pair(hash, words[0], words[1]);
	}
	/* The last words may overlap those before. */
	if (size >= sizeof(words))
		memcpy(words, next + size - sizeof(words), sizeof(words));
	else if (size)
		memcpy(words, next, size);
	return hash_number(hash_pair(hash, words[0], words[1]), 0);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash_number(hash, UINT64_MAX);
}
