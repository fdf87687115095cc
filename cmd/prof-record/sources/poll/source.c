/*
 * The sources that go round all threads once a period: the one that adds time off the CPU to perf's
 * samples, and the one that does without perf.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "prof-record/host/permissions.h"
#include "prof-record/sources/poll/thread.h"
#include "prof-record/sources/source.h"

/* How long the end of a recording waits for interrupted threads, to spare them an EINTR. */
#define PARTING_TIME (250 * MILLISECOND)

struct poller {
	struct observation_source source;
	struct visitor visitor;
	bool traces;
	bool has_live_thread;
	struct id_list unmoved;
	int64_t reached; /* rounds stand for whole periods, which end here */
	int64_t next_round;
	int64_t cpu_time; /* the poller's own, after its last round */
};

static void read_cpu_time(struct watched_process *process)
{
	int64_t used = clock_cpu_time_of(process->pid);

	if (used)
		process->own.used = used;
}

static void visit_threads(struct poller *poller, struct watched_process *process, size_t first)
{
	struct visitor *visitor = &poller->visitor;

	for (size_t i = first; i < process->threads.count; i++) {
		struct watched_thread *thread = process->threads.items[i];

		if (visit_thread(visitor, thread))
			*PUSH(&poller->unmoved) = thread->probe.tid;
		poller->has_live_thread |= thread->phase < THREAD_ZOMBIE;
		if (visitor->tracer && tracer_is_busy(visitor->tracer))
			visit_halted_threads(visitor);
	}
}

static void visit_process(struct poller *poller, struct watched_process *process)
{
	struct visitor *visitor = &poller->visitor;

	/* Before the threads' counters, so that it holds nothing that they have yet to show. */
	if (poller->traces && process->has_stirred)
		read_cpu_time(process);
	process->has_stirred = false;
	poller->unmoved.count = 0;
	visit_threads(poller, process, 0);
	if (process->has_stirred) {
		census_prune_threads(&visitor->census, process);

		size_t known = process->threads.count;
		census_add_threads(&visitor->census, process, visitor->previous_time);
		visit_threads(poller, process, known);
	}
	if (process->is_old) {
		process->own.counted = process->own.used;
		process->children.counted = process->children.used;
		process->is_old = false;
	}
	if (poller->unmoved.count && visitor->elapsed)
		lane_push(visitor->lane,
			  observation_of_sweep(visitor->time, process->pid,
					       &(struct observed_sweep){
						       .tids = poller->unmoved.items,
						       .count = poller->unmoved.count,
						       .weight = (uint64_t)visitor->elapsed }));
}

/* Reports CPU time that is in no thread's account: that of threads and children too brief to see.
 */
static void audit(struct poller *poller, const struct watched_process *process,
		  struct cpu_total *total)
{
	if (total->used <= total->counted)
		return;
	lane_push(poller->visitor.lane,
		  observation_of_gap(poller->visitor.time, process->pid, process->pid,
				     GAP_UNSAMPLED, (uint64_t)(total->used - total->counted)));
	total->counted = total->used;
}

static void settle_processes(struct poller *poller)
{
	struct census *census = &poller->visitor.census;

	for (size_t i = 0; poller->traces && i < census->processes.count; i++)
		audit(poller, census->processes.items[i], &census->processes.items[i]->own);
	census_prune_processes(census);
	for (size_t i = 0; poller->traces && i < census->processes.count; i++)
		audit(poller, census->processes.items[i], &census->processes.items[i]->children);
}

static void go_round(struct poller *poller, int64_t now)
{
	struct visitor *visitor = &poller->visitor;
	int64_t period = visitor->census.period;

	visitor->previous_time = visitor->time;
	visitor->time = now;
	visitor->elapsed = (now - poller->reached) / period * period;
	poller->reached += visitor->elapsed;
	poller->has_live_thread = false;
	for (size_t i = 0; i < visitor->census.processes.count; i++)
		visit_process(poller, visitor->census.processes.items[i]);
	settle_processes(poller);

	/* Rounds are left out as needed to keep to half a CPU. The next then weighs more. */
	int64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
	poller->next_round =
		poller->reached + (2 * (cpu_time - poller->cpu_time) / period + 1) * period;
	poller->cpu_time = cpu_time;
}

/* Waits until `time` at most, and serves the threads that halt. Returns whether `stop` is readable.
 */
static bool await(struct poller *poller, int stop, int64_t time)
{
	struct tracer *tracer = poller->visitor.tracer;
	struct pollfd awaited[] = { { stop, POLLIN, 0 },
				    { tracer ? tracer_descriptor(tracer) : -1, POLLIN, 0 } };
	int64_t wait = time - clock_now();

	if (wait > SOURCE_TICK_MILLISECONDS * MILLISECOND)
		wait = SOURCE_TICK_MILLISECONDS * MILLISECOND;
	ppoll(awaited, COUNT_OF(awaited), &(struct timespec){ .tv_nsec = wait > 0 ? wait : 0 },
	      NULL);
	if (awaited[1].revents) {
		visit_halted_threads(&poller->visitor);
		tracer_tidy(tracer);
		/* The descriptor has been reset, and no longer tells of one that halted meanwhile.
		 */
		visit_halted_threads(&poller->visitor);
	}
	return awaited[0].revents;
}

static void finish(struct poller *poller)
{
	struct visitor *visitor = &poller->visitor;
	int64_t deadline = clock_now() + PARTING_TIME;

	while (visitor->tracer && tracer_is_busy(visitor->tracer) && clock_now() < deadline)
		await(poller, -1, deadline);
	visitor->time = clock_now();
	for (size_t i = 0; i < visitor->census.processes.count; i++) {
		struct watched_process *process = visitor->census.processes.items[i];
		struct task_status status;

		read_cpu_time(process);
		if (procfs_read_status(process->pid, process->pid, &status))
			process->children.used = status.children_time;
		for (size_t each = 0; each < process->threads.count; each++) {
			struct watched_thread *thread = process->threads.items[each];
			struct schedstat unused;

			visit_for_last_time(visitor, thread);
			if (!task_probe_schedstat(&thread->probe, &unused))
				thread->phase = THREAD_GONE;
		}
		census_prune_threads(&visitor->census, process);
	}
	settle_processes(poller);
}

static struct error *run(struct observation_source *source, int stop)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);
	struct visitor *visitor = &poller->visitor;
	AUTO(tracer) tracer = NULL;

	if (poller->traces)
		TRY(tracer_create(&tracer));
	visitor->tracer = tracer;
	/* A timer with slack goes off with the target's own, and then always sees it just woken. */
	prctl(PR_SET_TIMERSLACK, 1);
	poller->reached = visitor->horizon = clock_now();
	go_round(poller, poller->reached);
	while (poller->has_live_thread && !await(poller, stop, poller->next_round)) {
		int64_t now = clock_now();

		if (now >= poller->next_round)
			go_round(poller, now);
		else if (now - visitor->horizon < SOURCE_TICK_MILLISECONDS * MILLISECOND)
			continue;
		/* A thread that calls exec may have taken the id of one just found dead. */
		if (!poller->has_live_thread)
			go_round(poller, clock_now());
		visitor->horizon = now;
		lane_advance(visitor->lane, now);
	}
	finish(poller);
	visitor->tracer = NULL;
	return NULL;
}

static void summarize(const struct observation_source *source)
{
	const struct poller *poller = CONTAINER_OF(source, struct poller, source);

	if (poller->visitor.refusals)
		cli_notice("process %d could not always be read, and shows as " MARKER_UNSAMPLED
			   "; it may have changed its user, or have another tracer",
			   poller->visitor.refused_pid);
}

static void destroy(struct observation_source *source)
{
	struct poller *poller = CONTAINER_OF(source, struct poller, source);

	census_deinit(&poller->visitor.census);
	buffer_deinit(&poller->visitor.stack_space);
	buffer_deinit(&poller->visitor.continuation_space);
	id_list_deinit(&poller->unmoved);
	free(poller);
}

static struct error *check_counters(void)
{
	SCOPED(task_probe) probe;
	struct schedstat schedule;

	task_probe_init(&probe, getpid(), getpid());
	if (task_probe_schedstat(&probe, &schedule) && schedule.turns)
		return NULL;
	return error_advise(
		error_create("cannot follow threads: /proc/PID/schedstat tells nothing"),
		"Wall mode and ptrace need a kernel built with CONFIG_SCHED_INFO.");
}

/* A process that is off limits is left out, unless it was asked for by number. */
static struct error *add_targets(struct poller *poller, const struct targets *targets)
{
	struct census *census = &poller->visitor.census;
	SCOPED(id_list) pids = { 0 };
	SCOPED(buffer) left_out = { 0 };
	AUTO(error) refusal = NULL;

	for (size_t i = 0; i < targets->pids.count; i++)
		*PUSH(&pids) = targets->pids.items[i];
	if (!targets->held)
		targets_add_descendants(&pids);
	for (size_t i = 0; i < pids.count; i++) {
		struct error *error = permission_check(pids.items[i],
						       poller->traces ? ACCESS_TRACE : ACCESS_READ);

		if (error && i < targets->required)
			return error;
		if (error)
			buffer_printf(&left_out, " %d", pids.items[i]);
		else
			census_add_process(census, pids.items[i], 0)->is_held = targets->held;
		refusal = error_first(refusal, error);
	}
	if (refusal && !census->processes.count)
		return TAKE(refusal);
	if (refusal)
		cli_notice("%s for want of permission: process%s",
			   poller->traces ? "left out" : "only CPU time is recorded",
			   buffer_text(&left_out));
	return NULL;
}

static struct error *open_poller(const struct source_setup *setup, bool traces,
				 struct observation_source **result)
{
	TRY(check_counters());

	struct poller *poller = memory_allocate(1, sizeof(*poller));
	poller->source = (struct observation_source){ .run = run,
						      .summarize = summarize,
						      .destroy = destroy,
						      .backend = traces ? "ptrace" : NULL };
	poller->traces = traces;
	poller->visitor = (struct visitor){
		.census = { .period = record_period(setup->options),
			    .describes_to = traces ? setup->lane : NULL },
		.lane = setup->lane,
		.counts_waiting = setup->options->mode == RECORD_WALL,
		.time = clock_now(),
	};

	struct error *error = add_targets(poller, setup->targets);
	if (error)
		destroy(&poller->source);
	else
		*result = &poller->source;
	return error;
}

struct error *off_cpu_source_open(const struct source_setup *setup,
				  struct observation_source **result)
{
	return open_poller(setup, false, result);
}

struct error *ptrace_source_open(const struct source_setup *setup,
				 struct observation_source **result)
{
	return open_poller(setup, true, result);
}
