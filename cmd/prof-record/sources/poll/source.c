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

#define CLOCK_INTERVAL (20 * MILLISECOND)

/* A thread that halts in the middle of a round waits for no more than so many others. */
enum { THREADS_BETWEEN_HALTS = 8 };

struct poller {
	struct observation_source source;
	const struct source_setup *setup;
	struct poll_round round;
	struct id_list attached; /* the processes that there were at first */
	int64_t period;
	int64_t interval; /* from one round to the next, if none is late */
	int64_t next_sample;
	int64_t next_clocks;
	int64_t next_round;
	bool awaits_runtimes; /* a sleeper is read only once, so the model must first have opened
				 them */
	int64_t cpu_time;     /* of the steps since the last round, without the model's work between
				 them */
};

/* Polls the threads of a process's list, from `first` up to `end`. */
static void poll_threads(struct poll_round *round, struct task *first, const struct task *end)
{
	for (struct task *thread = first; thread != end; thread = thread->next) {
		if (thread->polled.phase != POLLED_NOT)
			poll_thread(round, thread);
		if (++round->visits % THREADS_BETWEEN_HALTS == 0)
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
	int64_t skipped = 2 * poller->cpu_time / poller->interval;

	poller->next_round = MIN(poller->next_sample, poller->round.time + poller->interval) +
			     skipped * poller->interval;
	poller->cpu_time = 0;
}

static void start(struct observation_source *source, struct process_model *model)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct watch_list *list = &poller->round.list;

	list->tasks = process_model_tasks(model);
	for (size_t i = 0; i < poller->attached.count; i++)
		watch_list_attach(list, poller->attached.items[i], poller->setup->targets->held);
	source->horizon = poller->round.horizon = poller->next_sample = host_now(list->host);
	poller->awaits_runtimes = poller->setup->options->language;

	/* A timer with slack goes off with the target's own, and then always sees it just woken. */
	prctl(PR_SET_TIMERSLACK, 1);
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct host *host = poller->setup->host;
	int64_t began = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID);
	bool is_due = !source->is_stopping && now >= poller->next_round && !poller->awaits_runtimes;

	poller->awaits_runtimes = false;
	poll_halted_threads(&poller->round);
	if (poller->round.tracer.has_died)
		return error_create("the process " TRACER_NAME " has been killed");

	/* A thread that calls exec may have taken the id of one just found dead. */
	if (is_due && !go_round(poller))
		source->is_stopping = !go_round(poller);
	poller->cpu_time += host->read_clock(host, CLOCK_THREAD_CPUTIME_ID) - began;
	if (is_due)
		plan_next_round(poller);
	if (source->is_stopping) {
		tracer_release_all(&poller->round.tracer);
		poller->next_sample = INT64_MAX;
		poller->next_clocks = 0;
		go_round(poller);
		source->has_ended = true;
	}
	source->wakeup = wakeup_on(poller->round.tracer.socket, poller->next_round);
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

	tracer_release_all(&poller->round.tracer);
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
	struct tracer tracer;

	TRY(check_counters());
	TRY(tracer_init(&tracer, setup->host->tape));

	struct poller *poller = memory_allocate(1, sizeof(*poller));

	*poller = (struct poller){
		.source = { .start = start,
			    .step = step,
			    .summarize = summarize,
			    .destroy = destroy,
			    .backend = "ptrace",
			    .rules = { .follows_threads = true, .is_polled = true } },
		.setup = setup,
		.round = { .list = { .host = setup->host, .queue = setup->queue },
			   .tracer = tracer,
			   .counts_waits = setup->options->mode == RECORD_WALL },
		.interval = MIN((int64_t)setup->options->period, MAX_POLL_INTERVAL),
		.period = (int64_t)setup->options->period,
	};
	struct error *error = targets_attach(setup->targets, 1, attach_process, poller);

	if (error)
		destroy(&poller->source);
	else
		*result = &poller->source;
	return error;
}
