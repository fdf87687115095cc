#include "runtimes/thread_states.h"

#include "unit/check.h"

/* State N is that of thread N. The last leads back to `loop_start`, as in a list that is torn. */
struct fake_list {
	struct runtime runtime;
	uint64_t length;
	uint64_t loop_start;
	size_t steps;
};

static uint64_t next_state(const struct state_list *list, uint64_t state)
{
	struct fake_list *fake = CONTAINER_OF(list->runtime, struct fake_list, runtime);

	fake->steps++;
	return state < fake->length ? state + 1 : fake->loop_start;
}

static void read_tids(struct runtime *runtime UNUSED, uint64_t state, int32_t tids[TID_CANDIDATES])
{
	tids[0] = (int32_t)state;
}

static bool is_used_by(struct runtime *runtime UNUSED, uint64_t state, int32_t tid)
{
	return state == (uint64_t)tid;
}

/* How many steps it takes to find the last state, or 0 if that is not found. */
static size_t count_steps(uint64_t length, uint64_t loop_start)
{
	struct target_memory memory = { 0 };
	struct fake_list fake = { { .memory = &memory }, length, loop_start, 0 };
	struct state_list list = { &fake.runtime, 1, next_state, read_tids, is_used_by };
	size_t budget = MAX_THREAD_STATES;
	uint64_t found = thread_states_find(&list, (int32_t)length, &budget);

	table_deinit(&fake.runtime.threads);
	return found == length ? fake.steps : 0;
}

TEST(a_list_is_walked_once)
{
	CHECK(count_steps(100, 0) == 101);
}

TEST(a_circle_ends_the_walk_soon_after_its_last_state)
{
	CHECK(count_steps(1, 1) == 2);
	CHECK(count_steps(100, 1) == 228);
	CHECK(count_steps(100, 100) == 129);
}

TEST(the_lists_of_a_sample_share_one_budget)
{
	struct target_memory memory = { 0 };
	struct fake_list fake = { { .memory = &memory }, 100, 0, 0 };
	struct state_list list = { &fake.runtime, 1, next_state, read_tids, is_used_by };
	size_t budget = 150;

	for (; list.owner <= 3; list.owner++)
		CHECK(!thread_states_find(&list, 1000, &budget));
	CHECK(fake.steps == 150);
	table_deinit(&fake.runtime.threads);
}
