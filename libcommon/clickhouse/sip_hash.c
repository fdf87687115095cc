#include "clickhouse/sip_hash.h"

#include "base/cursor.h"

enum { ROUNDS_PER_WORD = 2, FINAL_ROUNDS = 4 };

static uint64_t rotate_left(uint64_t value, unsigned bits)
{
	return value << bits | value >> (64 - bits);
}

static void run_rounds(uint64_t state[4], unsigned count)
{
	while (count--) {
		state[0] += state[1];
		state[2] += state[3];
		state[1] = rotate_left(state[1], 13) ^ state[0];
		state[3] = rotate_left(state[3], 16) ^ state[2];
		state[0] = rotate_left(state[0], 32) + state[3];
		state[2] += state[1];
		state[1] = rotate_left(state[1], 17) ^ state[2];
		state[3] = rotate_left(state[3], 21) ^ state[0];
		state[2] = rotate_left(state[2], 32);
	}
}

static void add_word(uint64_t state[4], uint64_t word)
{
	state[3] ^= word;
	run_rounds(state, ROUNDS_PER_WORD);
	state[0] ^= word;
}

uint64_t sip_hash(const void *bytes, size_t size)
{
	uint64_t state[4] = { 0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
			      0x7465646279746573 };
	struct cursor input = cursor_over(bytes, size);

	while (cursor_left(&input) >= sizeof(uint64_t))
		add_word(state, cursor_u64(&input));
	add_word(state, cursor_fixed(&input, cursor_left(&input)) | (uint64_t)size << 56);
	state[2] ^= 0xff;
	run_rounds(state, FINAL_ROUNDS);
	return state[0] ^ state[1] ^ state[2] ^ state[3];
}
