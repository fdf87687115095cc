#include "base/clock.h"
#include "prof-record/sources/perf/copy_size.h"
#include "unit/check.h"

TEST(the_copy_shrinks_after_a_second_of_shallow_stacks_and_grows_at_the_first_deep_one)
{
	struct copy_size size = { 0 };

	CHECK(!copy_size_update(&size, 0, 5 * SECOND));
	CHECK(!copy_size_update(&size, 3000, 10 * SECOND));
	CHECK(!copy_size_update(&size, SHORT_COPY_SIZE, 11 * SECOND - 1));
	CHECK(copy_size_update(&size, 3000, 11 * SECOND) && size.is_short);
	CHECK(!copy_size_update(&size, 0, 12 * SECOND));
	CHECK(copy_size_update(&size, SHORT_COPY_SIZE + 1, 12 * SECOND) && !size.is_short);
	CHECK(!copy_size_update(&size, 3000, 13 * SECOND));
	CHECK(!copy_size_update(&size, 3000, 21 * SECOND - 1));
	CHECK(copy_size_update(&size, 3000, 21 * SECOND) && size.is_short);
}

TEST(one_deep_stack_a_second_keeps_the_full_copy)
{
	struct copy_size size = { 0 };

	for (int64_t tenth = 1; tenth < 100; tenth++)
		CHECK(!copy_size_update(&size, tenth % 10 ? 100 : 20000, tenth * SECOND / 10));
}
