/* The source that takes samples and context switches from the kernel, by perf_event_open(2). */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/sources/perf/attach.h"
#include "prof-record/sources/perf/inspector.h"
#include "prof-record/sources/source.h"

/* A record is stamped before it is written, and its CPU may be held up in between. */
#define COMMIT_DELAY (5 * MILLISECOND)

/* Where each record wakes the source, it rests this long between drains to bound its cost. */
#define DRAIN_INTERVAL (200 * MICROSECOND)

/* How long the switch rate is measured for, before all stacks are taken again. */
#define RATE_WINDOW (100 * MILLISECOND)

/* At twice its limit the queue takes no more. The rings then fill, and the loss is counted. */
enum { MAX_FULLNESS = 200 };

struct perf_source {
	struct observation_source source;
	const struct source_setup *setup;
	struct perf_events events;
	struct inspector *inspector; /* or NULL */
	int64_t checked_at;	     /* for CPUs that have come online */

	bool is_thinned; /* only some switches have their stacks taken */
	bool was_thinned;
	int64_t window_start;
	uint64_t switches_before;

	struct perf_drain drain;
};

static void limit_switch_stacks(struct perf_source *perf, int64_t now)
{
	uint64_t switches = perf->drain.switches - perf->switches_before;
	int64_t window = GREATER(now - perf->window_start, RATE_WINDOW / 10);
	int64_t rate = (int64_t)switches * SECOND / window;
	bool is_over = window >= RATE_WINDOW;

	if (perf->is_thinned ? is_over && rate < MAX_SWITCH_STACK_RATE * 3 / 4 :
			       rate > MAX_SWITCH_STACK_RATE) {
		perf_events_enable(&perf->events, ROLE_EVERY_SWITCH, perf->is_thinned);
		perf->is_thinned = !perf->is_thinned;
		perf->was_thinned = true;
	}
	if (is_over) {
		perf->window_start = now;
		perf->switches_before = perf->drain.switches;
	}
}

static struct error *take_turn(struct perf_source *perf)
{
	struct perf_drain *drain = &perf->drain;

	if (lane_fullness(drain->lane) > MAX_FULLNESS ||
	    lane_fullness(perf->setup->lane) > MAX_FULLNESS) {
		lane_advance(drain->lane, drain->drained_at);
		poll(NULL, 0, 1);
		return NULL;
	}
	perf_drain_rings(drain);
	lane_advance(drain->lane, drain->drained_at - COMMIT_DELAY);
	if (perf->events.plan.role_count > ROLE_EVERY_SWITCH)
		limit_switch_stacks(perf, drain->drained_at);
	if (!perf->events.is_wide || drain->drained_at - perf->checked_at < SECOND)
		return NULL;
	perf->checked_at = drain->drained_at;
	return perf_events_add_cpus(&perf->events);
}

/* Returns whether `stop` is readable. */
static bool await_records(const struct perf_source *perf, struct pollfd *awaited, int stop)
{
	const struct perf_events *events = &perf->events;
	size_t count = 0;

	awaited[count++] = (struct pollfd){ stop, POLLIN, 0 };
	for (const struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count;
	     cpu++)
		for (const struct perf_ring *ring = cpu->rings; ring < cpu->rings + MAX_RINGS;
		     ring++)
			if (ring->size)
				awaited[count++] = (struct pollfd){ ring->descriptor, POLLIN, 0 };

	int64_t rest = perf->drain.drained_at + DRAIN_INTERVAL - clock_now();

	if (events->waking_size == 1 && rest > 0)
		nanosleep(&(struct timespec){ .tv_nsec = rest }, NULL);

	/* While stacks are thinned, the inspector must hear of the longer waits in time. */
	poll(awaited, count, perf->is_thinned ? 1 : SOURCE_TICK_MILLISECONDS);
	return awaited[0].revents;
}

static struct error *run(struct observation_source *source, int stop)
{
	struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);
	AUTO_FREE struct pollfd *awaited =
		memory_allocate(1 + perf->events.cpu_count * MAX_RINGS, sizeof(*awaited));
	struct error *error = NULL;

	if (perf->inspector)
		TRY(inspector_start(perf->inspector));
	while (!error && !perf_events_have_ended(&perf->events)) {
		error = take_turn(perf);
		if (await_records(perf, awaited, stop))
			break;
	}

	/* A timer's remainder is in the accounts, thread by thread. */
	if (!perf->events.plan.is_timer)
		perf_drain_counter(&perf->drain);
	perf_drain_rings(&perf->drain);
	if (perf->inspector)
		inspector_finish(perf->inspector);
	return error;
}

static void summarize(const struct observation_source *source, const struct totals *totals)
{
	const struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	if (totals->lost && perf->events.was_shrunk)
		cli_notice("the kernel's buffers had only %zu KB each; allow more locked memory "
			   "(ulimit -l) to lose less",
			   perf->events.ring_size >> 10);
	if (perf->was_thinned)
		cli_notice("past %d context switches a second, one in %d had its stack taken; each "
			   "stands for the thread's other waits of the same length",
			   MAX_SWITCH_STACK_RATE, SWITCH_STRIDE);
	if (perf->inspector)
		inspector_summarize(perf->inspector);
}

static void destroy(struct observation_source *source)
{
	struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	perf_events_deinit(&perf->events);
	inspector_destroy(perf->inspector);
	free(perf);
}

static struct error *prepare(struct perf_source *perf, const struct perf_plan *plan)
{
	const struct source_setup *setup = perf->setup;
	const struct record_options *options = setup->options;
	bool is_wall = options->mode == RECORD_WALL;

	TRY(perf_events_init(&perf->events, plan, options,
			     setup->targets->held && !record_is_machine_wide(options)));
	if (options->deep || options->language || is_wall)
		TRY(inspector_create(options, &perf->events.plan, setup->lane, &perf->inspector));
	perf->drain.events = &perf->events;
	perf->drain.lane = perf->inspector ? inspector_lane(perf->inspector) : setup->lane;
	perf->drain.clock_offset = procfs_clock_offset(getpid());
	perf->drain.drained_at = perf->window_start = clock_now();
	perf->source.rules = (struct account_rules){
		.follows_threads = plan->is_timer,
		.hides_kernel = plan->attributes[ROLE_SAMPLES].exclude_kernel,
		.has_process_clocks = plan->is_timer && !is_wall,
		.pools_waits = plan->role_count > ROLE_EVERY_SWITCH,
		.holds_waits = options->wakers,
	};
	return perf_attach(&perf->drain, setup->targets);
}

struct error *perf_source_open(const struct source_setup *setup, struct observation_source **result)
{
	struct perf_plan plan;

	TRY(perf_plan_make(setup->options, &plan));

	struct perf_source *perf = memory_allocate(1, sizeof(*perf));

	perf->source = (struct observation_source){
		.run = run, .summarize = summarize, .destroy = destroy, .backend = "perf"
	};
	perf->setup = setup;
	struct error *error = prepare(perf, &plan);

	if (error)
		destroy(&perf->source);
	else
		*result = &perf->source;
	return error;
}
