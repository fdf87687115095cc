/*
 * Decides which allocations are sampled. Each thread lays the bytes that it allocates end to end,
 * and picks some at random, with a mean distance of the period. Each pick weighs one period. A
 * block that is too large to be missed weighs its own size.
 */
#pragma once

#include "prof-record/target/heap/blocks.h"
#include "prof-record/target/heap/report.h"

#pragma GCC visibility push(hidden)

struct sampler_thread {
	size_t budget;	 /* an allocation of less needs nothing but to be taken off it */
	size_t withheld; /* the rest of the distance to the next pick */
	unsigned depth;	 /* of calls to an allocator, whose own allocations must not count again */
	uint32_t serial; /* of the request that the distance is for */
	uint64_t random;
	int64_t burst_start;
	uint32_t burst_samples; /* since then */
};

extern __thread struct sampler_thread sampler_thread;

/* The fast path: counts an allocation that needs no sample, or else returns false. */
static inline bool sampler_passes(size_t size)
{
	if (__builtin_expect(size >= sampler_thread.budget, 0))
		return !report_is_requested();
	sampler_thread.budget -= size;
	return true;
}

/* Counts one that has not passed, and returns its weight. That is 0 unless it is to be reported. */
uint64_t sampler_weigh(size_t size);

/* The same, with the report. */
void sampler_take(const void *block, size_t size);

/* Is called in the child, whose picks would otherwise be those of its parent. */
void sampler_forked(void);

/* These enclose a call to an allocator. The second returns `block`, which may be NULL. */
static inline void sampler_enter(void)
{
	sampler_thread.depth++;
}

static inline void *sampler_leave(void *block, size_t size)
{
	sampler_thread.depth--;
	if (block && !sampler_passes(size))
		sampler_take(block, size);
	return block;
}

/* The same for a call that resizes `old`. `last` is report_last_block from before that call. */
static inline void *sampler_leave_resized(void *block, size_t size, const void *old, uint64_t last)
{
	if ((block || !size) && block_may_be_sampled(old))
		report_free(old, last);
	return sampler_leave(block, size);
}

/* Must come before the block is freed, since another thread may then get its address. */
static inline void sampler_free(const void *block)
{
	if (block_may_be_sampled(block))
		report_free(block, UINT64_MAX);
}

#pragma GCC visibility pop
