/*
 * A seeded scheduler runs threads that compute and block at random, and tells the process model
 * what a source would have seen. What the model charges is then held against what really happened.
 */
#include "base/clock.h"
#include "host/live.h"
#include "process/model.h"
#include "unit/check.h"

#define TICK (20 * MICROSECOND)
#define PERIOD MILLISECOND
#define SLICE (3 * MILLISECOND)
#define LOOK_DELAY (400 * MICROSECOND) /* how long it takes to copy a blocked thread's stack */
#define LOSS_BEGINS (200 * MILLISECOND)
#define LOSS_ENDS (260 * MILLISECOND)
#define END (500 * MILLISECOND)

enum { SEEDS = 20, THREADS = 5, CPUS = 2, PAGE = 4096, PID = 5000001 };

/* No thread is ever in TORN: it is what a look finds if the thread has run meanwhile. */
enum { FUNCTIONS = 6, TORN = FUNCTIONS };

/* What the source is able to see. */
struct scenario {
	struct account_rules rules;
	unsigned switches_for_a_stack; /* or 0 if no switch has one */
	bool looks;		       /* at blocked threads */
	bool overflows;		       /* from LOSS_BEGINS to LOSS_ENDS */
};

struct times {
	int64_t running;
	int64_t waiting;
	int64_t estimated;
};

struct fake_thread {
	int32_t tid;
	enum thread_state state; /* STATE_UNKNOWN outside its life */
	int64_t birth;
	int64_t death;
	int function;
	bool is_in_kernel;
	uint32_t cpu;
	int64_t left; /* of its computing or its wait */
	int64_t since;
	int64_t timers[CPUS];
	int64_t look_began;		     /* or 0 */
	struct observed_thread_clock unread; /* since the last poll */

	int64_t ran;
	int64_t waited[FUNCTIONS + 1];
	int64_t sampled[FUNCTIONS + 1]; /* the periods that ended in each */

	struct times charged[FUNCTIONS + 1];
	int64_t charged_as_runnable; /* and not as an estimate */
	int64_t marked[GAP_CAUSE_COUNT];
	int64_t total;
};

struct machine {
	struct scenario scenario;
	struct model_output output;
	struct process_model *model;
	unsigned seed;
	int64_t now;
	bool is_busy[CPUS];
	struct fake_thread threads[THREADS];
};

static unsigned below(struct machine *machine, unsigned limit)
{
	return (unsigned)rand_r(&machine->seed) % limit;
}

/* From one tick to 40 ms, with each power of two as likely as another. */
static int64_t random_length(struct machine *machine)
{
	return TICK * (1 + below(machine, 1U << below(machine, 12)));
}

static void take_charge(struct model_output *output, const struct sample *sample,
			enum gap_cause gap)
{
	struct machine *machine = CONTAINER_OF(output, struct machine, output);
	struct fake_thread *thread = &machine->threads[sample->thread->tid - PID];
	int64_t weight = (int64_t)sample->weight;

	thread->total += weight;
	if (gap) {
		thread->marked[gap] += weight;
		return;
	}

	/* The leaf is named after its mapping, as "[3]". */
	struct times *times = &thread->charged[sample->frames[sample->depth - 1]->name[1] - '0'];

	if (sample->flags & SAMPLE_ESTIMATED)
		times->estimated += weight;
	else if (sample->state == STATE_RUNNING)
		times->running += weight;
	else
		times->waiting += weight;
	if (sample->state == STATE_RUNNABLE && !(sample->flags & SAMPLE_ESTIMATED))
		thread->charged_as_runnable += weight;
}

static void tell(struct machine *machine, const struct fake_thread *thread,
		 struct observation observation)
{
	bool is_lost = machine->scenario.overflows && machine->now > LOSS_BEGINS &&
		       machine->now < LOSS_ENDS;

	observation.time = machine->now;
	observation.pid = PID;
	observation.tid = thread->tid;
	observation.cpu = thread->cpu;
	if (!is_lost || observation.type == OBSERVED_EXIT)
		process_model_apply(machine->model, &observation);
}

static void tell_stack(struct machine *machine, const struct fake_thread *thread, int function,
		       struct observed_sample sample)
{
	struct registers registers = registers_from_sp_and_pc(0, PAGE * (uint64_t)(function + 1));

	sample.registers = &registers;
	tell(machine, thread, (struct observation){ .type = OBSERVED_SAMPLE, .sample = sample });
}

static void tell_clock(struct machine *machine, struct fake_thread *thread)
{
	thread->unread.state = thread->state == STATE_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
	tell(machine, thread,
	     (struct observation){ .type = OBSERVED_THREAD_CLOCK, .thread_clock = thread->unread });
	thread->unread = (struct observed_thread_clock){ 0 };
}

static void switch_to(struct machine *machine, struct fake_thread *thread, enum thread_state state)
{
	unsigned thinning = machine->scenario.switches_for_a_stack;

	if (state != STATE_RUNNING && thinning && !below(machine, thinning))
		tell_stack(machine, thread, thread->function,
			   (struct observed_sample){ .cause = CAUSE_SWITCH });
	if (!machine->scenario.rules.is_polled)
		tell(machine, thread,
		     (struct observation){ .type = OBSERVED_SWITCH, .state = state });
	machine->is_busy[thread->cpu] = state == STATE_RUNNING;
	thread->state = state;
	thread->since = machine->now;
}

static void end_life(struct machine *machine, struct fake_thread *thread)
{
	if (machine->scenario.rules.is_polled)
		tell_clock(machine, thread);
	tell(machine, thread, (struct observation){ .type = OBSERVED_EXIT });
	machine->is_busy[thread->cpu] = false;
	thread->state = STATE_UNKNOWN;
	thread->death = machine->now;
}

static void fire_timer(struct machine *machine, struct fake_thread *thread)
{
	thread->timers[thread->cpu] = 0;
	if (machine->scenario.rules.is_polled ||
	    (thread->is_in_kernel && machine->scenario.rules.hides_kernel))
		return;
	thread->sampled[thread->function] += PERIOD;
	tell_stack(machine, thread, thread->function,
		   (struct observed_sample){
			   .cause = CAUSE_TIMER, .weight = PERIOD, .state = STATE_RUNNING });
}

static void step_running(struct machine *machine, struct fake_thread *thread)
{
	if (thread->timers[thread->cpu] == PERIOD)
		fire_timer(machine, thread);
	if (machine->now >= thread->death) {
		end_life(machine, thread);
	} else if (thread->left <= 0) {
		thread->function = (int)below(machine, FUNCTIONS);
		thread->is_in_kernel = !below(machine, 4);
		thread->left = random_length(machine);
		if (below(machine, 2))
			switch_to(machine, thread, STATE_BLOCKED);
	} else if (machine->now - thread->since >= SLICE) {
		switch_to(machine, thread, STATE_RUNNABLE);
	}
}

static void step_runnable(struct machine *machine, struct fake_thread *thread)
{
	uint32_t cpu = below(machine, CPUS);

	if (machine->is_busy[cpu])
		return;
	thread->cpu = cpu;
	switch_to(machine, thread, STATE_RUNNING);
}

/* A look takes time, in which the thread may wake, and even block again somewhere else. */
static void step_look(struct machine *machine, struct fake_thread *thread)
{
	if (!thread->look_began && thread->state == STATE_BLOCKED)
		thread->look_began = machine->now;
	if (!thread->look_began || machine->now < thread->look_began + LOOK_DELAY)
		return;
	tell_stack(machine, thread, thread->since > thread->look_began ? TORN : thread->function,
		   (struct observed_sample){ .cause = CAUSE_BLOCKED,
					     .began = thread->look_began,
					     .state = STATE_BLOCKED });
	thread->look_began = 0;
}

static void step_poll(struct machine *machine, struct fake_thread *thread)
{
	tell_clock(machine, thread);
	if (thread->state == STATE_RUNNABLE)
		return;
	tell_stack(machine, thread, thread->function,
		   (struct observed_sample){
			   .cause = CAUSE_POLL, .weight = PERIOD, .state = thread->state });
}

static void pass_tick(struct fake_thread *thread)
{
	if (thread->state == STATE_RUNNING) {
		thread->ran += TICK;
		thread->unread.ran += TICK;
		thread->timers[thread->cpu] += TICK;
	} else {
		thread->waited[thread->function] += TICK;
	}
	if (thread->state == STATE_RUNNABLE)
		thread->unread.waited += TICK;
	else
		thread->left -= TICK;
}

static void step(struct machine *machine, struct fake_thread *thread)
{
	if (machine->now == thread->birth) {
		tell(machine, thread,
		     (struct observation){ .type = OBSERVED_FORK, .parent = { PID, PID } });
		thread->state = STATE_RUNNABLE;
	} else if (thread->state == STATE_RUNNING) {
		step_running(machine, thread);
	} else if (thread->state == STATE_RUNNABLE) {
		step_runnable(machine, thread);
	} else if (thread->state == STATE_BLOCKED && thread->left <= 0) {
		thread->state = STATE_RUNNABLE;
	}
	if (thread->state == STATE_UNKNOWN)
		return;
	if (machine->scenario.looks)
		step_look(machine, thread);
	if (machine->scenario.rules.is_polled && machine->now % PERIOD == 0)
		step_poll(machine, thread);
	pass_tick(thread);
}

/* The first thread is there throughout. The others are born early, and some end before it does. */
static void create_threads(struct machine *machine)
{
	for (int i = 0; i < THREADS; i++)
		machine->threads[i] = (struct fake_thread){
			.tid = PID + i,
			.birth = i ? random_length(machine) : 0,
			.death = i ? END / 4 + END * below(machine, 100) / 100 : END,
		};
	for (int function = 0; function <= TORN; function++) {
		char path[] = { '/', (char)('0' + function), '\0' };
		struct observed_mapping mapping = { .start = PAGE * (uint64_t)(function + 1),
						    .size = PAGE,
						    .path = path,
						    .inode = (uint64_t)function + 1 };

		tell(machine, machine->threads,
		     (struct observation){ .type = OBSERVED_MAPPING, .mapping = mapping });
	}
}

static void simulate(struct machine *machine)
{
	AUTO(process_model) model = process_model_create(
		&(struct process_model_options){ .rules = machine->scenario.rules,
						 .host = live_host(),
						 .output = &machine->output });

	machine->model = model;
	create_threads(machine);
	for (; machine->now < END; machine->now += TICK) {
		if (machine->scenario.overflows && machine->now == LOSS_BEGINS)
			tell(machine, machine->threads,
			     (struct observation){ .type = OBSERVED_LOSS,
						   .loss = { LOSS_ENDS, true } });
		for (int i = 0; i < THREADS; i++)
			step(machine, &machine->threads[i]);
		if (!below(machine, 2000))
			process_model_advance(model, machine->now);
	}
	for (struct fake_thread *thread = machine->threads; thread < machine->threads + THREADS;
	     thread++) {
		if (thread->state == STATE_UNKNOWN)
			continue;
		if (machine->scenario.rules.is_polled)
			tell_clock(machine, thread);
		thread->death = END;
	}
	process_model_close(model, END);
}

static void for_each_machine(struct scenario scenario, void (*check)(const struct machine *machine))
{
	scenario.rules.period = PERIOD;
	scenario.rules.follows_threads = true;
	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		struct machine machine = { scenario, { .sample = take_charge }, .seed = seed };

		simulate(&machine);
		check(&machine);
	}
}

#define FOR_EACH_THREAD(machine) \
	for (const struct fake_thread *thread = (machine)->threads; \
	     thread < (machine)->threads + THREADS; thread++)

static int64_t excess(const struct fake_thread *thread)
{
	return thread->total - (thread->death - thread->birth);
}

static void check_no_overcharge(const struct fake_thread *thread)
{
	CHECK_EQUAL(thread->charged[TORN].estimated, 0);
	for (int function = 0; function <= TORN; function++) {
		CHECK(thread->charged[function].running <= thread->sampled[function]);
		CHECK(thread->charged[function].waiting <= thread->waited[function]);
	}
}

static void check_lifetimes(const struct machine *machine)
{
	FOR_EACH_THREAD(machine) {
		CHECK_EQUAL(excess(thread), 0);
		check_no_overcharge(thread);
	}
}

static void check_exact_waits(const struct machine *machine)
{
	check_lifetimes(machine);
	FOR_EACH_THREAD(machine) {
		int64_t missing = 0;

		for (int function = 0; function < FUNCTIONS; function++) {
			const struct times *charged = &thread->charged[function];

			CHECK_EQUAL(charged->running, thread->sampled[function]);
			missing += thread->waited[function] - charged->waiting - charged->estimated;
		}

		/* Only the wait for its first turn has no stack, and it is marked if no sample
		 * follows. */
		CHECK_EQUAL(missing, thread->marked[GAP_SHORT_WAIT]);
	}
}

TEST(with_a_stack_at_each_switch_every_function_has_exactly_its_waits)
{
	for_each_machine((struct scenario){ { .counts_waits = true }, .switches_for_a_stack = 1 },
			 check_exact_waits);
}

TEST(with_few_stacks_pooled_waits_add_up_to_lifetimes)
{
	for_each_machine((struct scenario){ { .counts_waits = true, .pools_waits = true },
					    .switches_for_a_stack = 31 },
			 check_lifetimes);
}

TEST(a_look_at_a_thread_that_has_run_meanwhile_is_charged_nothing)
{
	for_each_machine(
		(struct scenario){ { .counts_waits = true, .hides_kernel = true }, .looks = true },
		check_lifetimes);
}

/* The first sample afterwards is a whole period, though its timer began to run during the loss. */
static void check_loss(const struct machine *machine)
{
	FOR_EACH_THREAD(machine) {
		CHECK(excess(thread) >= 0 && excess(thread) < PERIOD);
		CHECK(thread->marked[GAP_LOST] >= MIN(thread->death, LOSS_ENDS) - LOSS_BEGINS);
		check_no_overcharge(thread);
	}
}

TEST(the_time_of_an_overflow_is_lost_and_no_stack_gets_it)
{
	for_each_machine((struct scenario){ { .counts_waits = true },
					    .switches_for_a_stack = 1,
					    .overflows = true },
			 check_loss);
}

/* Markers are charged in whole periods, so each kind may have less than one left over. */
static void check_cpu_time(const struct machine *machine)
{
	int64_t missing = 0;

	FOR_EACH_THREAD(machine) {
		for (int function = 0; function <= TORN; function++) {
			CHECK_EQUAL(thread->charged[function].running, thread->sampled[function]);
			CHECK_EQUAL(thread->charged[function].waiting, 0);
		}
		missing += thread->ran - thread->total;
	}
	CHECK(missing >= 0 && missing < 2 * PERIOD);
}

TEST(in_cpu_mode_samples_and_markers_add_up_to_the_running_time)
{
	for_each_machine((struct scenario){ 0 }, check_cpu_time);
	for_each_machine((struct scenario){ .rules.hides_kernel = true }, check_cpu_time);
}

/* A poll draws the nearest number of whole periods, for running and for runnable time. */
static void check_polls(const struct machine *machine)
{
	FOR_EACH_THREAD(machine) {
		CHECK(excess(thread) >= 0 && excess(thread) <= PERIOD);
		CHECK_EQUAL(thread->charged_as_runnable, 0);
	}
}

TEST(polls_add_up_to_lifetimes_and_no_wait_outlasts_the_next_poll)
{
	for_each_machine((struct scenario){ .rules = { .counts_waits = true, .is_polled = true } },
			 check_polls);
}

/* The charges of one account without a model. */
struct ledger {
	struct accounts accounts;
	struct account account;
	int64_t estimated;
	int64_t blocked;
	int64_t runnable; /* and not as an estimate */
};

static void enter_charge(struct accounts *accounts, struct account *account UNUSED,
			 const struct charge *charge)
{
	struct ledger *ledger = CONTAINER_OF(accounts, struct ledger, accounts);

	if (charge->is_estimated)
		ledger->estimated += charge->weight;
	else if (charge->state == STATE_BLOCKED)
		ledger->blocked += charge->weight;
	else
		ledger->runnable += charge->weight;
}

/* The thread leaves its CPU with a stack, is back after `length`, and is sampled at once. */
static void wait_for(struct ledger *ledger, enum thread_state state, int64_t length)
{
	struct accounts *accounts = &ledger->accounts;
	struct account *account = &ledger->account;
	int64_t left = account->since;

	account_sample(accounts, account,
		       &(struct observation){ .time = left, .sample.cause = CAUSE_SWITCH });
	account_switch(accounts, account, &(struct observation){ .time = left, .state = state });
	account_switch(accounts, account,
		       &(struct observation){ .time = left + length, .state = STATE_RUNNING });
	account_sample(accounts, account,
		       &(struct observation){ .time = left + length, .sample.cause = CAUSE_TIMER });
}

TEST(once_a_switch_lacks_its_goroutine_preemptions_go_to_samples_until_the_thread_blocks)
{
	struct cpu_clock clock = { 0 };
	struct ledger ledger = {
		.accounts = { .rules = { PERIOD, .counts_waits = true, .pools_waits = true },
			      .end = END,
			      .charge = enter_charge },
		.account.clock = &clock,
	};

	account_open(&ledger.account, 0, STATE_RUNNING);
	ledger.account.estimates_preemptions = true;
	wait_for(&ledger, STATE_RUNNABLE, 1);
	wait_for(&ledger, STATE_RUNNABLE, 20);
	wait_for(&ledger, STATE_BLOCKED, 300);
	wait_for(&ledger, STATE_RUNNABLE, 4000);
	CHECK_EQUAL(ledger.estimated, 21);
	CHECK_EQUAL(ledger.blocked, 300);
	CHECK_EQUAL(ledger.runnable, 4000);
	account_deinit(&ledger.account);
}
