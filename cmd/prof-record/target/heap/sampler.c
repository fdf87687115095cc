#include "prof-record/target/heap/sampler.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "prof-record/target/heap/python.h"

/* The samples of a burst after which the period doubles, each time. */
enum { SAMPLES_A_DOUBLING = 1024, MAX_DOUBLINGS = 24 };

__thread struct sampler_thread sampler_thread;

/* From 1 to twice the period less 1, all equally likely. */
static size_t draw_distance(uint64_t period)
{
	return 1 + hash_number(0, ++sampler_thread.random) % (2 * period - 1);
}

/*
 * The distance from any byte to the next pick, which is less than that between two picks. Beginning
 * with it gives a thread's first bytes the same chance as all others.
 */
static size_t draw_first_distance(uint64_t period)
{
	size_t distance;

	do
		distance = draw_distance(period);
	while (distance > draw_distance(period));
	return distance;
}

static void seed_thread(void)
{
	static _Atomic uint64_t threads;
	uint64_t seed = heap_request.seed ? heap_request.seed : (uint64_t)clock_now();

	sampler_thread.random = hash_number(hash_number(seed, threads++), sampler_thread.random);
	sampler_thread.serial = heap_request.serial;
	sampler_thread.burst_samples = 0;
}

static uint64_t raise_period(uint64_t period)
{
	return period << MIN(sampler_thread.burst_samples / SAMPLES_A_DOUBLING, MAX_DOUBLINGS);
}

/* A burst lasts a second. With a seed it has no end, so that time does not change the picks. */
static void count_in_burst(void)
{
	int64_t now = heap_request.seed ? 0 : clock_now();

	sampler_thread.burst_samples++;
	if (now - sampler_thread.burst_start < SECOND)
		return;
	sampler_thread.burst_start = now;
	sampler_thread.burst_samples = 0;
}

uint64_t sampler_weigh(size_t size)
{
	struct sampler_thread *thread = &sampler_thread;
	uint64_t least_period = heap_request.period;
	size_t distance = thread->budget + thread->withheld;
	uint64_t weight = 0;

	if (!least_period)
		return 0;
	if (thread->serial != heap_request.serial) {
		seed_thread();
		distance = draw_first_distance(least_period);
	}

	uint64_t period = raise_period(least_period);

	if (size >= 2 * period - 1) {
		weight = size;
		distance = draw_first_distance(period);
	} else {
		for (; distance <= size; distance += draw_distance(period))
			weight += period;
		distance -= size;
	}
	if (weight && heap_request.may_raise_period)
		count_in_burst();
	if (raise_period(least_period) != period)
		distance = draw_first_distance(raise_period(least_period));
	/* Each allocation comes here for as long as Python is starting. */
	thread->budget = python_try_hooks() ? distance : 0;
	thread->withheld = distance - thread->budget;
	return thread->depth ? 0 : weight;
}

void sampler_take(const void *block, size_t size)
{
	uint64_t weight = sampler_weigh(size);

	if (weight)
		report_block(block, weight);
}

void sampler_forked(void)
{
	sampler_thread.budget = sampler_thread.serial = 0;
	report_forked();
}
