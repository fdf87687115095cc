/* The source that does without perf events: it goes round all threads once a period. */
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "host/permissions.h"
#include "prof-record/sources/poll/thread.h"
#include "prof-record/sources/source.h"

/* How long the end of a recording waits for interrupted threads, to spare them an EINTR. */
#define PARTING_TIME (250 * MILLISECOND)

/* However low the rate, the counters are read this often, since nothing is written until then. */
#define MAX_INTERVAL (100 * MILLISECOND)

#define CLOCK_INTERVAL (20 * MILLISECOND)

struct poller {
	struct observation_source source;
	const struct source_setup *setup;
	struct poll_round round;
	struct id_list attached; /* the processes that there were at first */
	int64_t parting_ends_at;
	int64_t period;
	int64_t next_sample;
	int64_t next_clocks;
	int64_t next_round;
	int64_t cpu_time; /* the poller's own, after its last round */
};

/* Polls the threads of a process's list, from `first` up to `end`. */
static void poll_threads(struct poll_round *round, struct task *first, const struct task *end)
{
	for (struct task *thread = first; thread != end; thread = thread->next) {
		if (thread->polled.phase != POLLED_NOT)
			poll_thread(round, thread);
		if (tracer_is_busy(round->tracer))
			poll_halted_threads(round);
	}
}

/* Returns whether it has a thread that has not ended. */
static bool poll_process(struct poll_round *round, struct process *process)
{
	bool has_run_before = process->polled.has_run;
	const struct task *known = process->tasks;

	process->polled.has_run = false;
	poll_threads(round, process->tasks, NULL);
	if (process->polled.has_run) {
		watch_list_add_threads(&round->list, process, round->horizon);
		poll_threads(round, process->tasks, known);
	}
	process->polled.has_run |= has_run_before;
	for (const struct task *thread = process->tasks; thread; thread = thread->next)
		if (thread->polled.phase == POLLED_ACTIVE || thread->polled.phase == POLLED_ASLEEP)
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
	struct process *process;
	bool lives = false;

	round->time = host_now(list->host);
	round->interrupts = round->time >= poller->next_sample;
	if (round->interrupts)
		poller->next_sample +=
			((round->time - poller->next_sample) / poller->period + 1) * poller->period;
	for (size_t i = 0; round->time >= poller->next_clocks && i < list->pids.count; i++) {
		if (!(process = watch_list_at(list, i)))
			continue;
		process->polled.has_clock =
			process->polled.has_run &&
			procfs_read_clock(list->host, process->pid, &process->polled.clock);
		process->polled.has_run = false;
	}
	if (round->time >= poller->next_clocks)
		poller->next_clocks = round->time + CLOCK_INTERVAL;

	for (size_t i = 0; i < list->pids.count; i++)
		lives |= (process = watch_list_at(list, i)) && poll_process(round, process);
	for (size_t i = 0; i < list->pids.count; i++) {
		if (!(process = watch_list_at(list, i)) || !process->polled.has_clock)
			continue;
		procfs_push_clock(list->host, process->pid, &process->polled.clock, list->queue);
		process->polled.has_clock = false;
	}
	watch_list_prune(list);
	poller->source.horizon = round->horizon = round->time;
	return lives;
}

/* Rounds are left out as needed to keep to half a CPU. */
static void plan_next_round(struct poller *poller)
{
	const struct poll_round *round = &poller->round;
	int64_t cpu_time = round->list.host->read_clock(round->list.host, CLOCK_THREAD_CPUTIME_ID);
	int64_t skipped = 2 * (cpu_time - poller->cpu_time) / round->interval;

	poller->next_round = LESSER(poller->next_sample, round->time + round->interval) +
			     skipped * round->interval;
	poller->cpu_time = cpu_time;
}

static void start(struct observation_source *source, struct process_model *model)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct watch_list *list = &poller->round.list;

	list->tasks = process_model_tasks(model);
	for (size_t i = 0; i < poller->attached.count; i++)
		watch_list_attach(list, poller->attached.items[i], poller->setup->targets->held);
	source->horizon = poller->round.horizon = poller->next_sample = host_now(list->host);

	/* A timer with slack goes off with the target's own, and then always sees it just woken. */
	prctl(PR_SET_TIMERSLACK, 1);
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct tracer *tracer = poller->round.tracer;

	tracer_reset_descriptor(tracer);
	poll_halted_threads(&poller->round);
	tracer_tidy(tracer);
	if (!poller->parting_ends_at && !source->is_stopping && now >= poller->next_round) {
		bool has_targets = go_round(poller);

		/* A thread that calls exec may have taken the id of one just found dead. */
		source->is_stopping = !has_targets && !go_round(poller);
		plan_next_round(poller);
	}
	if (source->is_stopping && !poller->parting_ends_at)
		poller->next_round = poller->parting_ends_at = now + PARTING_TIME;
	source->has_ended =
		source->is_stopping && (!tracer_is_busy(tracer) || now >= poller->parting_ends_at);
	if (source->has_ended) {
		poller->next_sample = INT64_MAX;
		poller->next_clocks = 0;
		go_round(poller);
	}
	source->wakeup = wakeup_on(tracer_descriptor(tracer), poller->next_round);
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

	tracer_destroy(poller->round.tracer);
	id_list_deinit(&poller->attached);
	id_list_deinit(&poller->round.list.pids);
	capture_deinit(&poller->round.capture);
	free(poller);
}

static struct error *check_counters(void)
{
	SCOPED(task_probe) probe;
	struct schedstat counters = { 0 };

	task_probe_init(&probe, live_host(), getpid(), getpid());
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

	if (!tape_is_playing(poller->setup->host->tape))
		TRY(permission_check(pid, ACCESS_TRACE));
	*PUSH(&poller->attached) = pid;
	return NULL;
}

struct error *ptrace_source_open(const struct source_setup *setup,
				 struct observation_source **result)
{
	TRY(check_counters());

	struct poller *poller = memory_allocate(1, sizeof(*poller));

	*poller = (struct poller){
		.source = { .start = start,
			    .step = step,
			    .summarize = summarize,
			    .destroy = destroy,
			    .backend = "ptrace",
			    .rules = { .follows_threads = true, .is_polled = true } },
		.setup = setup,
		.round = { .list = { setup->host, setup->queue },
			   .counts_waits = setup->options->mode == RECORD_WALL,
			   .interval = LESSER((int64_t)setup->options->period, MAX_INTERVAL) },
		.period = (int64_t)setup->options->period,
	};
	struct error *error = targets_attach(setup->targets, 1, attach_process, poller);

	if (!error)
		error = tracer_create(&poller->round.tracer);
	if (error)
		destroy(&poller->source);
	else
		*result = &poller->source;
	return error;
}
