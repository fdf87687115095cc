#include "prof-record/sources/poll/source.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "host/permissions.h"

#define CLOCK_INTERVAL (20 * MILLISECOND)

/* A thread that halts in the middle of a round waits for no more than so many others. */
enum { THREADS_BETWEEN_HALTS = 8 };

/* Polls the threads of a process's list, from `first` up to `end`. */
static void poll_threads(struct poller *poller, struct task *first, const struct task *end)
{
	for (struct task *thread = first; thread != end; thread = thread->next) {
		if (thread->polled.phase != POLLED_NOT)
			poll_thread(poller, thread);
		if (++poller->visits % THREADS_BETWEEN_HALTS == 0)
			poll_halted_threads(poller);
	}
}

/* Returns whether it has a thread that has not ended. */
static bool poll_process(struct poller *poller, struct process *process)
{
	bool has_run_before = process->polled.has_run;
	const struct task *known = process->tasks;

	process->polled.has_run = false;
	poll_threads(poller, process->tasks, NULL);
	if (process->polled.has_run) {
		watch_list_add_threads(poller, process);
		poll_threads(poller, process->tasks, known);
	}
	process->polled.has_run |= has_run_before;
	for (const struct task *thread = process->tasks; thread; thread = thread->next)
		if (thread->polled.phase == POLLED_ACTIVE || thread->polled.phase == POLLED_ASLEEP)
			return true;
	return false;
}

/*
 * The processes' clocks are read before the threads, and reported after them. So all the time in a
 * clock has been reported already, by a thread or by a child that was reaped. Returns whether any
 * process lives.
 */
static bool go_round(struct poller *poller)
{
	struct process *process;
	bool lives = false;

	poller->time = host_now(poller->host);
	poller->interrupts = poller->time >= poller->next_sample;
	if (poller->interrupts)
		poller->next_sample += ((poller->time - poller->next_sample) / poller->period + 1) *
				       poller->period;
	for (size_t i = 0; poller->time >= poller->next_clocks && i < poller->pids.count; i++) {
		if (!(process = watch_list_at(poller, i)))
			continue;
		process->polled.has_clock =
			process->polled.has_run &&
			procfs_read_clock(poller->host, process->pid, &process->polled.clock);
		process->polled.has_run = false;
	}
	if (poller->time >= poller->next_clocks)
		poller->next_clocks = poller->time + CLOCK_INTERVAL;

	for (size_t i = 0; i < poller->pids.count; i++)
		lives |= (process = watch_list_at(poller, i)) && poll_process(poller, process);
	for (size_t i = 0; i < poller->pids.count; i++) {
		if (!(process = watch_list_at(poller, i)) || !process->polled.has_clock)
			continue;
		procfs_push_clock(poller->host, process->pid, &process->polled.clock,
				  poller->queue);
		process->polled.has_clock = false;
	}
	watch_list_prune(poller);
	poller->source.horizon = poller->time;
	return lives;
}

/* Rounds are left out as needed to keep to half a CPU. */
static void plan_next_round(struct poller *poller)
{
	int64_t interval = MIN(poller->period, MAX_POLL_INTERVAL);
	int64_t skipped = 2 * poller->cpu_time / interval;

	poller->next_round = MIN(poller->next_sample, poller->time + interval) + skipped * interval;
	poller->cpu_time = 0;
}

static void start(struct observation_source *source, struct process_model *model)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);

	poller->tasks = process_model_tasks(model);
	for (size_t i = 0; i < poller->attached.count; i++)
		watch_list_attach(poller, poller->attached.items[i]);
	source->horizon = poller->next_sample = host_now(poller->host);
	poller->awaits_runtimes = poller->setup->options->language;

	/* A timer with slack goes off with the target's own, and then always sees it just woken. */
	prctl(PR_SET_TIMERSLACK, 1);
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct host *host = poller->host;
	int64_t began = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID);
	bool is_due = !source->is_stopping && now >= poller->next_round && !poller->awaits_runtimes;

	poller->awaits_runtimes = false;
	poll_halted_threads(poller);
	if (poller->tracer.has_died)
		return error_create("the process " TRACER_NAME " has been killed");

	/* Look twice before giving up: a thread that calls exec takes its dead leader's id. */
	if (is_due && !go_round(poller))
		source->is_stopping = !go_round(poller);
	poller->cpu_time += host->read_clock(host, CLOCK_THREAD_CPUTIME_ID) - began;
	if (is_due)
		plan_next_round(poller);
	if (source->is_stopping) {
		tracer_release_all(&poller->tracer);
		poller->next_sample = INT64_MAX;
		poller->next_clocks = 0;
		go_round(poller);
		source->has_ended = true;
	}
	source->wakeup = wakeup_on(poller->tracer.socket, poller->next_round);
	return NULL;
}

static void summarize(const struct observation_source *source, const struct totals *totals UNUSED)
{
	const struct poller *poller = CONTAINER_OF(source, struct poller, source);

	if (poller->refused_pid)
		live_stack_explain_refusal(poller->refused_pid, cli_notice);
}

static void destroy(struct observation_source *source)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);

	tracer_release_all(&poller->tracer);
	id_list_deinit(&poller->attached);
	id_list_deinit(&poller->pids);
	capture_deinit(&poller->capture);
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

	if (!tape_is_playing(poller->host->tape))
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
		.host = setup->host,
		.queue = setup->queue,
		.tracer = tracer,
		.counts_waits = setup->options->mode == RECORD_WALL,
		.period = (int64_t)setup->options->period,
	};
	struct error *error = targets_attach(setup->targets, 1, attach_process, poller);

	if (error)
		destroy(&poller->source);
	else
		*result = &poller->source;
	return error;
}
