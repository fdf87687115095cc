/* The source that does without perf events: it goes round all threads once a period. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/permissions.h"
#include "prof-record/sources/poll/thread.h"
#include "prof-record/sources/source.h"

/* How long the end of a recording waits for interrupted threads, to spare them an EINTR. */
#define PARTING_TIME (250 * MILLISECOND)

/* However low the rate, the counters are read this often, since nothing is written until then. */
#define MAX_INTERVAL (2 * MILLISECOND * SOURCE_TICK_MILLISECONDS)

#define CLOCK_INTERVAL (20 * MILLISECOND)

struct poller {
	struct observation_source source;
	const struct source_setup *setup;
	struct poll_round round;
	int64_t period;
	int64_t next_sample;
	int64_t next_clocks;
	int64_t next_round;
	int64_t cpu_time; /* the poller's own, after its last round */
};

static void poll_threads(struct poll_round *round, struct watched_process *process, size_t first)
{
	for (size_t i = first; i < process->threads.count; i++) {
		poll_thread(round, process->threads.items[i]);
		if (tracer_is_busy(round->tracer))
			poll_halted_threads(round);
	}
}

/* Returns whether it has a thread that has not ended. */
static bool poll_process(struct poll_round *round, struct watched_process *process)
{
	bool has_run_before = process->has_run;

	process->has_run = false;
	poll_threads(round, process, 0);
	if (process->has_run) {
		watch_list_prune_threads(&round->list, process);
		size_t known = process->threads.count;

		watch_list_add_threads(&round->list, process, round->horizon);
		poll_threads(round, process, known);
	}
	process->has_run |= has_run_before;
	for (size_t i = 0; i < process->threads.count; i++)
		if (process->threads.items[i]->phase < THREAD_ZOMBIE)
			return true;
	return false;
}

/*
 * The processes' clocks are read before the threads and reported after them. So they hold no time
 * that a thread, or a child that is reaped meanwhile, has yet to show. Returns whether any lives.
 */
static bool go_round(struct poller *poller)
{
	struct poll_round *round = &poller->round;
	struct watch_list *list = &round->list;
	bool lives = false;

	round->time = clock_now();
	round->interrupts = round->time >= poller->next_sample;
	if (round->interrupts)
		poller->next_sample +=
			((round->time - poller->next_sample) / poller->period + 1) * poller->period;
	for (size_t i = 0; round->time >= poller->next_clocks && i < list->processes.count; i++) {
		struct watched_process *process = list->processes.items[i];

		process->has_clock =
			process->has_run && procfs_read_clock(process->pid, &process->clock);
		process->has_run = false;
	}
	if (round->time >= poller->next_clocks)
		poller->next_clocks = round->time + CLOCK_INTERVAL;

	for (size_t i = 0; i < list->processes.count; i++)
		lives |= poll_process(round, list->processes.items[i]);
	for (size_t i = 0; i < list->processes.count; i++) {
		struct watched_process *process = list->processes.items[i];

		if (process->has_clock)
			procfs_push_clock(process->pid, &process->clock, list->lane);
		process->has_clock = false;
	}
	watch_list_prune_processes(list);
	lane_advance(list->lane, round->horizon = round->time);
	return lives;
}

/* Rounds are left out as needed to keep to half a CPU. */
static void plan_next_round(struct poller *poller)
{
	const struct poll_round *round = &poller->round;
	int64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
	int64_t skipped = 2 * (cpu_time - poller->cpu_time) / round->interval;

	poller->next_round = LESSER(poller->next_sample, round->time + round->interval) +
			     skipped * round->interval;
	poller->cpu_time = cpu_time;
}

/* Waits until `time` at most, and serves threads that halt. Returns whether `stop` is readable. */
static bool await(struct poller *poller, int stop, int64_t time)
{
	struct tracer *tracer = poller->round.tracer;
	struct pollfd awaited[] = { { stop, POLLIN, 0 }, { tracer_descriptor(tracer), POLLIN, 0 } };
	int64_t wait = LESSER(time - clock_now(), MAX_INTERVAL);

	ppoll(awaited, COUNT_OF(awaited), &(struct timespec){ .tv_nsec = GREATER(wait, 0) }, NULL);
	if (awaited[1].revents || tracer_has_transfers(tracer)) {
		tracer_reset_descriptor(tracer);
		poll_halted_threads(&poller->round);
		tracer_tidy(tracer);
	}
	return awaited[0].revents;
}

static struct error *run(struct observation_source *source, int stop)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	AUTO(tracer) tracer = NULL;

	TRY(tracer_create(&tracer));
	poller->round.tracer = tracer;
	poller->round.horizon = poller->setup->started_at;
	poller->next_sample = clock_now();

	/* A timer with slack goes off with the target's own, and then always sees it just woken. */
	prctl(PR_SET_TIMERSLACK, 1);
	while (!await(poller, stop, poller->next_round)) {
		if (clock_now() < poller->next_round)
			continue;
		bool has_targets = go_round(poller);

		/* A thread that calls exec may have taken the id of one just found dead. */
		if (!has_targets && !go_round(poller))
			break;
		plan_next_round(poller);
	}

	for (int64_t deadline = clock_now() + PARTING_TIME;
	     tracer_is_busy(tracer) && clock_now() < deadline;)
		await(poller, -1, deadline);
	poller->next_sample = INT64_MAX;
	poller->next_clocks = 0;
	go_round(poller);
	return NULL;
}

static void summarize(const struct observation_source *source, const struct totals *totals UNUSED)
{
	const struct poller *poller = CONTAINER_OF(source, struct poller, source);

	if (poller->round.refused_pid)
		live_stack_explain_refusal(poller->round.refused_pid);
}

static void destroy(struct observation_source *source)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);

	watch_list_deinit(&poller->round.list);
	live_stack_deinit(&poller->round.stack);
	free(poller);
}

static struct error *check_counters(void)
{
	SCOPED(task_probe) probe;
	struct schedstat counters = { 0 };

	task_probe_init(&probe, getpid(), getpid());
	if (!task_probe_schedstat(&probe, &counters) && errno == EMFILE)
		return error_system(errno, "cannot follow threads");
	if (counters.turns)
		return NULL;
	return error_advise(
		error_create("cannot follow threads: /proc/PID/schedstat tells nothing"),
		"That needs Linux itself, built with CONFIG_SCHED_INFO. In a sandbox that imitates "
		"it, such as gVisor, neither back end works.");
}

static struct error *attach_process(void *context, int32_t pid)
{
	struct poller *poller = context;

	TRY(permission_check(pid, ACCESS_TRACE));
	watch_list_attach(&poller->round.list, pid)->is_held = poller->setup->targets->held;
	return NULL;
}

struct error *ptrace_source_open(const struct source_setup *setup,
				 struct observation_source **result)
{
	TRY(check_counters());

	struct poller *poller = memory_allocate(1, sizeof(*poller));

	*poller = (struct poller){
		.source = { run, summarize, destroy, "ptrace",
			    .rules = { .follows_threads = true, .is_polled = true } },
		.setup = setup,
		.round = { .list = { .lane = setup->lane, .language = setup->options->language },
			   .counts_waits = setup->options->mode == RECORD_WALL,
			   .interval = LESSER((int64_t)setup->options->period, MAX_INTERVAL) },
		.period = (int64_t)setup->options->period,
	};
	struct error *error = targets_attach(setup->targets, 1, attach_process, poller);

	if (error)
		destroy(&poller->source);
	else
		*result = &poller->source;
	return error;
}
