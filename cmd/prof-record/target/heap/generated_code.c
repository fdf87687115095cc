#include "prof-record/target/heap/generated_code.h"

#include <stdatomic.h>
#include <stdint.h>

#include "base/memory.h"

enum { REGION_SHIFT = 20, REGION_COUNT = 1 << 15, WORD_BITS = 64 };

/* A bit for each megabyte of addresses. Those that lie 32 GB apart share one. */
static _Atomic uint64_t regions[REGION_COUNT / WORD_BITS];

/* Returns whether the range had any bit set, and with `adds` sets them all. */
static bool visit(const void *start, size_t length, bool adds)
{
	size_t first = (uintptr_t)start >> REGION_SHIFT;
	size_t last = ((uintptr_t)start + length - 1) >> REGION_SHIFT;
	bool was_set = false;

	for (size_t i = first; i <= MIN(last, first + REGION_COUNT); i++) {
		_Atomic uint64_t *word = &regions[i % REGION_COUNT / WORD_BITS];
		uint64_t bit = UINT64_C(1) << i % WORD_BITS;

		was_set |= ((adds ? atomic_fetch_or(word, bit) : *word) & bit) != 0;
	}
	return was_set;
}

void generated_code_add(const void *start, size_t length)
{
	visit(start, length, true);
}

bool generated_code_may_overlap(const void *start, size_t length)
{
	return visit(start, length, false);
}
