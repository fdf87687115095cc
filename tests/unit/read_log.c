#include "runtimes/read_log.h"

#include "unit/check.h"

enum { WORDS = 1024, BASE = 0x10000, FAR = WORDS - 1 };

/* Two words, on different pages, that the target always changes together. */
struct fake_target {
	struct memory_source source;
	uint64_t words[WORDS];
	size_t ranges_read;
	size_t change_after; /* so many ranges; or 0 */
};

static void change(struct fake_target *target)
{
	target->words[FAR] = ++target->words[0];
}

static size_t read_fake(struct memory_source *source, const struct iovec *local,
			const struct iovec *remote, size_t count)
{
	struct fake_target *target = CONTAINER_OF(source, struct fake_target, source);

	for (size_t i = 0; i < count; i++) {
		memcpy(local[i].iov_base,
		       (uint8_t *)target->words + ((uintptr_t)remote[i].iov_base - BASE),
		       remote[i].iov_len);
		if (++target->ranges_read == target->change_after)
			change(target);
	}
	return count;
}

/* Reads both words, each from its own page, and then has the log checked in four ranges more. */
static bool holds_with_change_after(size_t ranges)
{
	struct fake_target target = { .source.read = read_fake, .change_after = ranges };
	SCOPED(read_log) log = { 0 };
	SCOPED(target_memory) memory = { .source = &target.source, .log = &log };

	target_u64(&memory, BASE);
	target_u64(&memory, BASE + FAR * sizeof(uint64_t));
	target_u8(&memory, BASE + 16);
	target.words[1]++; /* as the count of references to an object does */
	return read_log_holds(&log, &target.source);
}

TEST(values_that_stay_pass_whatever_changes_between_them)
{
	CHECK(holds_with_change_after(0));
	CHECK(holds_with_change_after(6));
}

TEST(a_change_at_any_moment_up_to_the_last_read_fails)
{
	for (size_t ranges = 1; ranges < 6; ranges++)
		CHECK(!holds_with_change_after(ranges));
}
