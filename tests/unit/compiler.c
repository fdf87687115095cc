/*
 * Why the Makefile turns off -fipa-modref. With that pass, gcc 12.2 at -O2 takes the store to
 * `number` for dead, since its address is read back from a struct that a pure function returns.
 */
#include "check.h"

struct span {
	const int *first;
	long count;
	long flags; /* makes it too large for registers */
};

__attribute__((noinline)) static struct span last_ten(struct span span)
{
	if (span.count > 10) {
		span.first += span.count - 10;
		span.count = 10;
	}
	return span;
}

__attribute__((noinline)) static int first_of_last_ten(const struct span *span)
{
	return *last_ten(*span).first;
}

TEST(a_store_survives_when_its_address_passes_through_a_returned_struct)
{
	volatile int one = 1;
	int number = one + 41;
	struct span span = { &number, one, 0 };

	CHECK(first_of_last_ten(&span) == 42);
}
