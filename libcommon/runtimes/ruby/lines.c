/*
 * An iseq has an entry for each run of instructions on one line, and a bit vector that marks where
 * the runs begin. The vector comes with counts of its bits, so that it need not be read whole.
 */
#include "runtimes/ruby/ruby.h"

/* struct iseq_insn_info, and the size of an entry, which begins with its line. */
enum { INFO_ENTRIES = 0, INFO_COUNT = 16, INFO_VECTOR = 24, ENTRY_SIZE = 12 };

/* The first positions have a count of 7 bits each, 9 to a word. */
enum { DIRECT_POSITIONS = 54, COUNTS_A_WORD = 9, COUNT_BITS = 7, DIRECT_SIZE = 48 };

/* The others lie in blocks: the count before the block, 9 bits for each later word, the bits. */
enum { BLOCK_SIZE = 80, BLOCK_POSITIONS = 512, BLOCK_COUNTS = 8, BLOCK_BITS = 16, WORD_BITS = 64 };

/* How many runs begin at `position` or before. */
static uint64_t count_runs(struct ruby *ruby, uint64_t vector, uint64_t position)
{
	if (position < DIRECT_POSITIONS)
		return ruby_word(ruby, vector, position / COUNTS_A_WORD * RUBY_WORD) >>
			       position % COUNTS_A_WORD * COUNT_BITS &
		       0x7f;
	position -= DIRECT_POSITIONS;

	uint64_t block = vector + DIRECT_SIZE + position / BLOCK_POSITIONS * BLOCK_SIZE;
	uint64_t word = position % BLOCK_POSITIONS / WORD_BITS;
	uint64_t bits = ruby_word(ruby, block, BLOCK_BITS + word * RUBY_WORD);
	uint64_t in_earlier_words =
		word ? ruby_word(ruby, block, BLOCK_COUNTS) >> (word - 1) * 9 & 0x1ff : 0;

	return target_u32(ruby->runtime.memory, block) + in_earlier_words +
	       (uint64_t)__builtin_popcountll(bits << (WORD_BITS - 1 - position % WORD_BITS));
}

uint32_t ruby_line_at(struct ruby *ruby, uint64_t body, uint64_t position)
{
	struct target_memory *memory = ruby->runtime.memory;
	uint64_t info = body + ruby->layout->body_insns_info;
	uint32_t count = target_u32(memory, info + INFO_COUNT);
	uint64_t run =
		count > 1 ? count_runs(ruby, ruby_word(ruby, info, INFO_VECTOR), position) : 1;

	if (!run || run > count)
		return 0;
	int32_t line = (int32_t)target_u32(memory, ruby_word(ruby, info, INFO_ENTRIES) +
							   (run - 1) * ENTRY_SIZE);
	return line > 0 ? (uint32_t)line : 0;
}
