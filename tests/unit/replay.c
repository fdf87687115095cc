/* Races that a live test could only hope to meet, as scripts of events. No time may go astray. */
#include <stdlib.h>

#include "base/clock.h"
#include "observation/queue.h"
#include "process/labels.h"
#include "support/last_sample.h"
#include "unit/check.h"

enum { PARENT = 100, THREAD, CHILD, FIRST_CODE = 0x1000, SECOND_CODE = 0x2000, SIZE = 0x1000 };

#define MS(count) ((int64_t)((count)*MILLISECOND))

static const struct account_rules cpu_rules = { MILLISECOND, .follows_threads = true,
						.has_process_clocks = true };
static const struct account_rules wall_rules = { MILLISECOND, .follows_threads = true,
						 .counts_waits = true };
static const struct account_rules poll_rules = { MILLISECOND, .follows_threads = true,
						 .is_polled = true };

static struct error *open_nothing(struct host *host UNUSED, int32_t tid UNUSED,
				  const struct observed_mapping *mapping UNUSED,
				  struct elf_file **result UNUSED)
{
	return error_create("a script has no files");
}

static struct host host = { .arch = &arch_x86_64, .open_mapped_file = open_nothing };
static struct queue *queue;
static uint32_t cpu;
static struct model_output tally;
static struct {
	char name[64]; /* "COMM;LEAF" */
	uint64_t weight;
} sums[16];

static void add_to_sums(struct model_output *output UNUSED, const struct sample *sample,
			enum gap_cause gap UNUSED)
{
	char name[sizeof(sums[0].name)];
	size_t i = 0;

	snprintf(name, sizeof(name), "%s;%s", sample->thread->comm ? sample->thread->comm : "",
		 sample->frames[sample->depth - 1]->name);
	while (sums[i].weight && strcmp(sums[i].name, name) != 0)
		i++;
	memcpy(sums[i].name, name, sizeof(name));
	sums[i].weight += sample->weight;
}

/* In microseconds, of all that begins with `prefix`. */
static uint64_t sum_of(const char *prefix)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < COUNT_OF(sums); i++)
		sum += strncmp(sums[i].name, prefix, strlen(prefix)) == 0 ? sums[i].weight : 0;
	return sum / MICROSECOND;
}

static void push(struct observation *observation)
{
	observation->cpu = cpu;
	queue_push(queue, observation);
}

static void map(int64_t time, int32_t pid, uint64_t start, const char *path)
{
	push(observation_of_mapping(
		time, pid, pid,
		&(struct observed_mapping){
			.start = start, .size = SIZE, .path = path, .inode = 1 }));
}

static void enter(int64_t time, int32_t pid, int32_t tid, enum thread_state state)
{
	push(observation_of_state(OBSERVED_SWITCH, time, pid, tid, state));
}

static void family(enum observation_type type, int64_t time, int32_t pid, int32_t tid)
{
	struct observation *observation = observation_create(type, time, pid, tid);

	observation->parent = (struct observed_parent){ PARENT, PARENT };
	push(observation);
}

static void sample(int64_t time, int32_t pid, int32_t tid, uint64_t pc, struct observed_sample seen)
{
	struct registers registers = registers_from_sp_and_pc(0, pc);

	seen.registers = &registers;
	push(observation_of_sample(time, pid, tid, &seen));
}

/* A sample at each whole millisecond after `from`, up to `to`. */
static void run(int from, int to, int32_t pid, int32_t tid, uint64_t pc)
{
	while (from++ < to)
		sample(MS(from), pid, tid, pc,
		       (struct observed_sample){ CAUSE_TIMER, .weight = MILLISECOND });
}

static void read_process_clock(int64_t time, int64_t own, int64_t children)
{
	struct observation *reading =
		observation_create(OBSERVED_PROCESS_CLOCK, time, PARENT, PARENT);

	reading->process_clock = (struct observed_process_clock){ own, children, MS(4) };
	push(reading);
}

static void begin(size_t limit)
{
	memset(sums, 0, sizeof(sums));
	queue = queue_create(limit);
	cpu = 0;
	push(observation_of_name(OBSERVED_COMM, 0, PARENT, PARENT, "parent"));
	push(observation_of_state(OBSERVED_ATTACH, 0, PARENT, PARENT, STATE_RUNNING));
	map(0, PARENT, FIRST_CODE, "/first");
	read_process_clock(0, 0, 0);
}

static void play(struct account_rules rules, int64_t end)
{
	tally.sample = add_to_sums;
	AUTO(process_model) model = process_model_create(
		&(struct process_model_options){ .rules = rules, .host = &host, .output = &tally });

	for (struct observation *next; (next = queue_pop(queue, INT64_MAX)); free(next))
		process_model_apply(model, next);
	process_model_close(model, end);
	queue_destroy(queue);
}

TEST(a_sample_that_arrives_before_its_mmap_waits_for_it)
{
	begin(QUEUE_LIMIT);
	run(0, 5, PARENT, PARENT, SECOND_CODE);
	cpu = 1;
	map(MS(0.5), PARENT, SECOND_CODE, "/second");
	play(cpu_rules, MS(5));
	CHECK_EQUAL(sum_of("parent;[second]"), 5000);
	CHECK_EQUAL(sum_of(""), 5000);
}

TEST(exec_from_a_thread_that_is_not_the_leader)
{
	begin(QUEUE_LIMIT);
	family(OBSERVED_FORK, 0, PARENT, THREAD);
	enter(0, PARENT, PARENT, STATE_BLOCKED);
	enter(0, PARENT, THREAD, STATE_RUNNING);
	run(0, 10, PARENT, THREAD, FIRST_CODE);
	enter(MS(10), PARENT, PARENT, STATE_RUNNING);
	family(OBSERVED_EXIT, MS(10), PARENT, PARENT);
	push(observation_of_name(OBSERVED_EXEC, MS(10), PARENT, PARENT, "other"));
	map(MS(10), PARENT, FIRST_CODE, "/second");
	run(10, 30, PARENT, PARENT, FIRST_CODE);
	play(cpu_rules, MS(30));
	CHECK_EQUAL(sum_of("parent;[first]"), 10000);
	CHECK_EQUAL(sum_of("other;[second]"), 20000);
	CHECK_EQUAL(sum_of(""), 30000);
}

TEST(a_pid_that_is_used_again_is_another_process)
{
	begin(QUEUE_LIMIT);
	enter(0, PARENT, PARENT, STATE_BLOCKED);
	family(OBSERVED_FORK, 0, CHILD, CHILD);
	enter(0, CHILD, CHILD, STATE_RUNNING);
	push(observation_of_name(OBSERVED_EXEC, 0, CHILD, CHILD, "early"));
	map(0, CHILD, FIRST_CODE, "/second");
	run(0, 3, CHILD, CHILD, FIRST_CODE);
	family(OBSERVED_EXIT, MS(3.5), CHILD, CHILD);
	family(OBSERVED_FORK, MS(4), CHILD, CHILD);
	enter(MS(4), CHILD, CHILD, STATE_RUNNING);
	run(4, 8, CHILD, CHILD, FIRST_CODE);
	play(cpu_rules, MS(8.5));
	CHECK_EQUAL(sum_of("early;[second]"), 3000);
	CHECK_EQUAL(sum_of("parent;[first]"), 4000);
	CHECK_EQUAL(sum_of(""), 8000);
}

static void lose(int64_t from, int64_t until, bool is_total)
{
	struct observation *loss = observation_create(OBSERVED_LOSS, from, UNKNOWN_ID, UNKNOWN_ID);

	loss->loss = (struct observed_loss){ until, is_total ? LOSS_OF_SWITCHES : LOSS_OF_SAMPLES };
	push(loss);
}

static char announced[128];
static int title_reads;

static void read_title(struct host *asked UNUSED, int32_t pid, const char *comm UNUSED,
		       struct process_details *details)
{
	title_reads += pid == CHILD;
	details->command = text_copy(pid == CHILD && title_reads > 1 ? "server: writer" : "server");
}

static void note_command(struct model_output *output UNUSED, const struct process_info *process)
{
	size_t used = strlen(announced);

	if (process->pid == CHILD)
		snprintf(announced + used, sizeof(announced) - used, "[%s]", process->command);
}

TEST(a_forked_process_is_announced_again_under_the_title_that_it_sets)
{
	host.describe_process = read_title;
	tally.process = note_command;
	begin(SIZE_MAX);
	family(OBSERVED_FORK, MS(1), CHILD, CHILD);
	enter(MS(1), CHILD, CHILD, STATE_RUNNING);
	run(1, 500, CHILD, CHILD, FIRST_CODE);
	play(cpu_rules, MS(500));
	host.describe_process = NULL;
	tally.process = NULL;
	CHECK_TEXT(announced, "[server][server: writer]");
	CHECK_EQUAL(title_reads, 5);
}

TEST(lost_samples_are_charged_to_their_thread)
{
	begin(QUEUE_LIMIT);
	run(0, 10, PARENT, PARENT, FIRST_CODE);
	lose(MS(10), MS(50), false);
	run(50, 60, PARENT, PARENT, FIRST_CODE);
	play(cpu_rules, MS(60.5));
	CHECK_EQUAL(sum_of("parent;[lost]"), 40000);
	CHECK_EQUAL(sum_of(""), 60000);
}

TEST(lost_switches_are_made_up_from_the_counter)
{
	struct observation *counter =
		observation_create(OBSERVED_COUNTER, MS(50), UNKNOWN_ID, UNKNOWN_ID);

	begin(QUEUE_LIMIT);
	run(0, 10, PARENT, PARENT, FIRST_CODE);
	lose(MS(10), MS(50), true);
	counter->total = MS(35);
	push(counter);
	enter(MS(55), PARENT, PARENT, STATE_RUNNING);
	read_process_clock(MS(55), MS(35), 0);
	run(55, 60, PARENT, PARENT, FIRST_CODE);
	play(cpu_rules, MS(60));
	CHECK_EQUAL(sum_of(";[lost]"), 25000);
	CHECK_EQUAL(sum_of(""), 40000);
}

TEST(a_full_queue_drops_stacks_and_keeps_their_time)
{
	begin(8192);
	run(0, 100, PARENT, PARENT, FIRST_CODE);
	play(cpu_rules, MS(100));
	CHECK(sum_of("parent;[first]") > 0 && sum_of("parent;[lost]") > 50000);
	CHECK_EQUAL(sum_of(""), 100000);
}

/* The parent's clock is read before the round, and shows the child only in the round after. */
TEST(a_child_that_is_reaped_in_the_middle_of_a_poll_counts_once)
{
	struct observation *reading =
		observation_create(OBSERVED_THREAD_CLOCK, MS(20), CHILD, CHILD);

	begin(QUEUE_LIMIT);
	family(OBSERVED_FORK, 0, CHILD, CHILD);
	reading->thread_clock = (struct observed_thread_clock){ MS(20), .state = STATE_RUNNABLE };
	push(reading);
	sample(MS(20), CHILD, CHILD, FIRST_CODE,
	       (struct observed_sample){ CAUSE_POLL, .state = STATE_RUNNING });
	family(OBSERVED_EXIT, MS(31), CHILD, CHILD);
	read_process_clock(MS(31), 0, 0);
	read_process_clock(MS(32), 0, MS(30));
	read_process_clock(MS(33), 0, MS(30));
	play(poll_rules, MS(40));
	CHECK_EQUAL(sum_of("parent;[first]"), 20000);
	CHECK_EQUAL(sum_of(""), 30000);
}

TEST(a_child_that_is_read_twice_during_its_exit_counts_once)
{
	begin(QUEUE_LIMIT);
	enter(0, PARENT, PARENT, STATE_BLOCKED);
	family(OBSERVED_FORK, 0, CHILD, CHILD);
	enter(0, CHILD, CHILD, STATE_RUNNING);
	run(0, 10, CHILD, CHILD, FIRST_CODE);
	family(OBSERVED_EXIT, MS(10), CHILD, CHILD);
	for (int time = 20; time <= 30; time += 10) {
		struct observation *reading =
			observation_create(OBSERVED_PROCESS_CLOCK, MS(time), CHILD, CHILD);

		reading->process_clock = (struct observed_process_clock){ MS(time), 0, MS(4) };
		push(reading);
	}
	read_process_clock(MS(41), 0, MS(40));
	play(cpu_rules, MS(41));
	CHECK_EQUAL(sum_of("parent;[first]"), 10000);
	CHECK_EQUAL(sum_of(""), 40000);
}

/* Each CPU has a timer of its own, and the first keeps the half period that it has run. */
TEST(a_thread_moves_to_a_cpu_that_has_come_online)
{
	begin(QUEUE_LIMIT);
	run(0, 10, PARENT, PARENT, FIRST_CODE);
	enter(MS(10.5), PARENT, PARENT, STATE_RUNNABLE);
	cpu = 1;
	enter(MS(11), PARENT, PARENT, STATE_RUNNING);
	run(11, 20, PARENT, PARENT, FIRST_CODE);
	play(cpu_rules, MS(20.5));
	CHECK_EQUAL(sum_of("parent;[first]"), 19000);
	CHECK_EQUAL(sum_of("parent;[unsampled]"), 1000);
}

TEST(stolen_time_is_left_out_and_the_time_of_an_exit_is_not)
{
	begin(QUEUE_LIMIT);
	run(0, 10, PARENT, PARENT, FIRST_CODE);
	run(60, 70, PARENT, PARENT, FIRST_CODE);
	read_process_clock(MS(70.5), MS(20.5), 0);
	family(OBSERVED_EXIT, MS(70.5), PARENT, PARENT);
	read_process_clock(MS(90), MS(30), 0);
	play(cpu_rules, MS(90));
	CHECK_EQUAL(sum_of("parent;[first]"), 20000);
	CHECK_EQUAL(sum_of(""), 30000);
}

TEST(a_look_counts_only_if_no_switch_came_between)
{
	begin(QUEUE_LIMIT);
	map(0, PARENT, SECOND_CODE, "/second");
	enter(0, PARENT, PARENT, STATE_BLOCKED);
	enter(MS(2), PARENT, PARENT, STATE_RUNNING);
	enter(MS(2), PARENT, PARENT, STATE_BLOCKED);
	sample(MS(3), PARENT, PARENT, FIRST_CODE,
	       (struct observed_sample){ CAUSE_BLOCKED, .began = MS(1) });
	sample(MS(5), PARENT, PARENT, SECOND_CODE,
	       (struct observed_sample){ CAUSE_BLOCKED, .began = MS(4) });
	play(wall_rules, MS(50));
	CHECK_EQUAL(sum_of("parent;[short wait]"), 2000);
	CHECK_EQUAL(sum_of("parent;[second]"), 48000);
	CHECK_EQUAL(sum_of(""), 50000);
}

TEST(the_time_that_a_switch_takes_goes_to_its_own_stack)
{
	int64_t time = 0;

	begin(QUEUE_LIMIT);
	map(0, PARENT, SECOND_CODE, "/second");
	for (int round = 1; round <= 200; round++) {
		time += 5 * MICROSECOND;
		sample(time, PARENT, PARENT, SECOND_CODE,
		       (struct observed_sample){ .cause = CAUSE_SWITCH });
		time += 5 * MICROSECOND;
		enter(time, PARENT, PARENT, STATE_BLOCKED);
		time += 40 * MICROSECOND;
		enter(time, PARENT, PARENT, STATE_RUNNING);
		if (round % 100 == 0)
			sample(time, PARENT, PARENT, FIRST_CODE,
			       (struct observed_sample){ CAUSE_TIMER, .weight = MILLISECOND });
	}
	play(wall_rules, time);
	CHECK_EQUAL(sum_of("parent;[first]"), 1000);
	CHECK_EQUAL(sum_of("parent;[second]"), 9000);
	CHECK_EQUAL(sum_of(""), 10000);
}

TEST(when_few_switches_have_stacks_each_function_keeps_its_share)
{
	struct account_rules rules = wall_rules;
	int64_t time = 0;

	begin(QUEUE_LIMIT);
	map(0, PARENT, SECOND_CODE, "/second");
	for (int wait = 0; wait < 62 * 100; wait++) {
		if (wait % 31 == 30)
			sample(time, PARENT, PARENT, wait % 2 ? SECOND_CODE : FIRST_CODE,
			       (struct observed_sample){ .cause = CAUSE_SWITCH });
		enter(time, PARENT, PARENT, STATE_BLOCKED);
		time += (wait % 2 ? 90 : 10) * MICROSECOND;
		enter(time, PARENT, PARENT, STATE_RUNNING);
	}
	rules.pools_waits = true;
	play(rules, time);
	CHECK_EQUAL(sum_of(""), 310000);
	CHECK_EQUAL(sum_of("parent;[second]"), 279000);
	CHECK(sum_of("parent;[first]") > 30800);
}

TEST(containers_are_named_as_their_managers_list_them)
{
	SCOPED(catalog) catalog = { 0 };

	CHECK_TEXT(container_of_cgroup("/system.slice/docker-0123456789abcdef0123456789abcdef"
				       "0123456789abcdef0123456789abcdef.scope",
				       &catalog),
		   "0123456789ab");
	CHECK_TEXT(container_of_cgroup("/lxc.payload.db.1/init.scope", &catalog), "db.1");
	CHECK(!container_of_cgroup("/user.slice/user-1000.slice", &catalog));
}
