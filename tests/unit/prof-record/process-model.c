#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "process/address_space.h"
#include "process/model.h"
#include "support/last_sample.h"
#include "unit/check.h"

enum { PAGE = 4096, PARENT = 5000001, CHILD, THREAD }; /* ids above any that the kernel gives */

static void apply(struct process_model *model, struct observation *observation)
{
	process_model_apply(model, observation);
	free(observation);
}

static void fork_from(struct process_model *model, int64_t time, int32_t pid, int32_t tid)
{
	struct observation *fork = observation_create(OBSERVED_FORK, time, pid, tid);

	fork->parent = (struct observed_parent){ PARENT, PARENT };
	apply(model, fork);
}

static void map(struct process_model *model, int64_t time, int32_t pid, const char *path)
{
	struct observed_mapping mapping = { .start = PAGE, .size = PAGE, .path = path, .inode = 1 };

	apply(model, observation_of_mapping(time, pid, pid, &mapping));
}

static struct last_sample last;

static struct sample resolve(struct process_model *model, int64_t time, int32_t pid, int32_t tid,
			     enum sample_cause cause)
{
	struct registers registers = registers_from_sp_and_pc(0, PAGE);
	struct observed_sample seen = { .cause = cause,
					.registers = &registers,
					.weight = cause == CAUSE_BLOCKED ? time : 1,
					.state = STATE_BLOCKED,
					.syscall = "read" };

	apply(model, observation_of_sample(time, pid, tid, &seen));
	return last.sample;
}

/* Whether a thread is charged for its wait as time goes on, and if so where. */
static bool repeat(struct process_model *model, int64_t time, struct sample *sample)
{
	uint64_t calls = last.calls;

	process_model_advance(model, time);
	*sample = last.sample;
	return last.calls > calls;
}

static const char *leaf(struct process_model *model, int32_t pid, int32_t tid)
{
	struct sample sample = resolve(model, 0, pid, tid, 0);

	return sample.frames[sample.depth - 1]->name;
}

static struct process_model *model_of_parent(void)
{
	struct process_model *model = last_sample_model(
		&last, live_host(),
		(struct account_rules){ SECOND, .follows_threads = true, .counts_waits = true });

	apply(model, observation_of_name(OBSERVED_COMM, 0, PARENT, PARENT, "parent"));
	map(model, 0, PARENT, "/nowhere/first");
	return model;
}

TEST(an_address_space_agrees_with_a_table_of_pages)
{
	enum { PAGES = 40, BINARIES = 3 };
	struct binary binaries[BINARIES] = { 0 };
	struct region pages[PAGES] = { 0 };
	struct address_space space = { 0 };
	unsigned seed = 1;

	for (int round = 0; round < 3000; round++) {
		uint64_t start = (unsigned)rand_r(&seed) % (PAGES - 8);
		unsigned choice = (unsigned)rand_r(&seed) % (BINARIES + 1);
		struct region region = { start, start + (unsigned)rand_r(&seed) % 8,
					 (unsigned)rand_r(&seed) % 2,
					 choice < BINARIES ? &binaries[choice] : NULL };

		address_space_map(&space, region);
		for (uint64_t page = region.start; page < region.end; page++)
			pages[page] = region;
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct region *found = address_space_find(&space, page);

			CHECK_EQUAL(found != NULL, pages[page].end != 0);
			CHECK(!found || found->binary == pages[page].binary);
			CHECK(!found || !found->binary ||
			      found->file_origin == pages[page].file_origin);
		}
	}
	address_space_deinit(&space);
	for (int i = 0; i < BINARIES; i++)
		CHECK_EQUAL(binaries[i].users, 0);
}

static const struct task *find_task(struct process_model *model, int32_t tid)
{
	return task_table_find(process_model_tasks(model), tid);
}

TEST(a_thread_shares_its_mappings_and_a_child_copies_them)
{
	AUTO(process_model) model = model_of_parent();

	fork_from(model, 0, CHILD, CHILD);
	fork_from(model, 0, PARENT, THREAD);
	map(model, 0, PARENT, "/nowhere/second");
	CHECK_TEXT(leaf(model, CHILD, CHILD), "[first]");
	CHECK_TEXT(leaf(model, PARENT, THREAD), "[second]");
	CHECK_TEXT(find_task(model, CHILD)->comm, "parent");
}

TEST(an_exec_leaves_no_mapping)
{
	AUTO(process_model) model = model_of_parent();

	apply(model, observation_of_name(OBSERVED_EXEC, 0, PARENT, PARENT, "other"));
	CHECK_TEXT(leaf(model, PARENT, PARENT), MARKER_TRUNCATED);
	CHECK_TEXT(find_task(model, PARENT)->comm, "other");
}

TEST(a_process_outlives_its_leader)
{
	AUTO(process_model) model = model_of_parent();

	fork_from(model, 0, PARENT, THREAD);
	apply(model, observation_create(OBSERVED_EXIT, 0, PARENT, PARENT));
	CHECK_TEXT(find_task(model, PARENT)->comm, "parent");
	resolve(model, 5 * SECOND, PARENT, THREAD, 0);
	CHECK(!find_task(model, PARENT));
	CHECK_TEXT(leaf(model, PARENT, THREAD), "[first]");
}

TEST(only_the_stack_of_a_wait_is_repeated)
{
	AUTO(process_model) model = model_of_parent();
	struct sample sample = { 0 };

	apply(model, observation_of_state(OBSERVED_ATTACH, 0, PARENT, PARENT, STATE_BLOCKED));
	resolve(model, 0, PARENT, PARENT, CAUSE_GIVEN);
	CHECK(!repeat(model, 1, &sample));
	resolve(model, 1, PARENT, PARENT, CAUSE_BLOCKED);
	map(model, 1, PARENT, "/nowhere/second");
	CHECK(repeat(model, 2, &sample));
	CHECK_EQUAL(sample.depth, 2);
	CHECK_TEXT(sample.frames[1]->name, "[first]");
	CHECK_TEXT(sample.syscall, "read");
	CHECK_EQUAL(sample.flags, SAMPLE_TRUNCATED);
}

/* Every other process ends without a word, as when the news of it is lost. */
LONG_TEST(memory_stays_flat_while_processes_come_and_go)
{
	enum { PROCESSES = 100000, LIMIT = 40 << 20 };
	AUTO(process_model) model = model_of_parent();
	char path[600];
	int32_t own = getpid();
	int64_t time = clock_now();
	struct sample sample = { 0 };

	fork_from(model, time, own, own);
	map(model, time, own, "/nowhere/first");
	resolve(model, time, own, own, CAUSE_BLOCKED);
	for (int32_t pid = THREAD; pid < THREAD + PROCESSES; pid++) {
		time += 10 * MILLISECOND;
		snprintf(path, sizeof(path), "/nowhere/%0500d", pid);
		fork_from(model, time, pid, pid);
		map(model, time, pid, path);
		resolve(model, time, pid, pid, CAUSE_GIVEN);
		if (pid % 2)
			apply(model, observation_create(OBSERVED_EXIT, time, pid, pid));
		if (pid % 1000 == 0)
			CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < LIMIT);
	}
	apply(model, observation_of_state(OBSERVED_SWITCH, time, own, own, STATE_RUNNING));
	sample = last.sample;
	CHECK_EQUAL(sample.thread->tid, own);
	CHECK_TEXT(sample.frames[1]->name, "[first]");
}
