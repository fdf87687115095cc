#include "base/hash.h"

#include <string.h>
#include <sys/random.h>

static uint64_t secret_key[2];

/* If this fails the key stays zero, which is as good for any input that was not made to collide. */
__attribute__((constructor)) static void choose_secret_key(void)
{
	if (getrandom(secret_key, sizeof(secret_key), GRND_NONBLOCK) < 0)
		return;
}

/* One wide multiplication takes in two words. */
static inline uint64_t hash_pair(uint64_t hash, uint64_t first, uint64_t second)
{
	unsigned __int128 product = (unsigned __int128)(first ^ hash ^ 0xd6e8feb86659fd93) *
				    (second ^ 0x9e3779b97f4a7c15);

	return hash + ((uint64_t)product ^ (uint64_t)(product >> 64));
}

/* A zero factor would erase the other word. A secret `mask` stops an input from choosing one. */
static inline uint64_t hash_masked(uint64_t hash, uint64_t mask, const uint8_t *bytes, size_t size)
{
	uint64_t words[2] = { 0, 0 };

	hash = hash_number(hash, size);
	for (size_t done = 0; done + sizeof(words) < size; done += sizeof(words)) {
		memcpy(words, bytes + done, sizeof(words));
		hash = hash_pair(hash, words[0], words[1] ^ mask);
	}
	/* The last words may overlap those before. */
	if (size >= sizeof(words))
		memcpy(words, bytes + size - sizeof(words), sizeof(words));
	else if (size)
		memcpy(words, bytes, size);
	return hash_number(hash_pair(hash, words[0], words[1] ^ mask), 0);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	return hash_masked(hash, 0, bytes, size);
}

uint64_t hash_keyed(uint64_t hash, const void *bytes, size_t size)
{
	return hash_masked(hash ^ secret_key[0], secret_key[1], bytes, size);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash_number(hash, UINT64_MAX);
}
