/*
 * A program to try the profiler on. It spends 60% of its time in parse(), 30% in evaluate() and
 * 10% in print(), for one second of CPU time or as many as its argument says.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The three take turns, in rounds of this length. */
#define ROUND_SECONDS 0.1

static volatile uint64_t state = 1;

static double cpu_seconds(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Goes by the clock, so that the shares hold on any processor and under any load. */
__attribute__((always_inline)) static inline void compute(double seconds, uint64_t seed)
{
	double end = cpu_seconds() + seconds;

	do {
		for (int step = 0; step < 50000; step++)
			state = state * 6364136223846793005U + seed;
	} while (cpu_seconds() < end);
}

__attribute__((noinline)) static void parse(double seconds)
{
	compute(seconds, 1);
}

__attribute__((noinline)) static void evaluate(double seconds)
{
	compute(seconds, 3);
}

__attribute__((noinline)) static void print(double seconds)
{
	compute(seconds, 5);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	if (argc > 2 || !(seconds > 0)) {
		fprintf(stderr, "usage: %s [CPU-SECONDS]\n", argv[0]);
		return 2;
	}

	double round = seconds < ROUND_SECONDS ? seconds : ROUND_SECONDS;

	while (cpu_seconds() < seconds - round / 2) {
		parse(0.6 * round);
		evaluate(0.3 * round);
		print(0.1 * round);
	}
	return 0;
}
