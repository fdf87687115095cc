/* The source that takes samples and context switches from the kernel, by perf_event_open(2). */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "prof-record/host/go_targets.h"
#include "prof-record/sources/perf/attach.h"
#include "prof-record/sources/perf/copy_size.h"

/* Where each switch or each mapping wakes the source, it rests this long to bound its cost. */
#define SWITCH_REST (200 * MICROSECOND)
#define SIDEBAND_REST MILLISECOND

/* How long the switch rate is measured for, before all stacks are taken again. */
#define RATE_WINDOW (100 * MILLISECOND)

/* So many blocked threads are read before the newer records are. */
enum { BLOCKED_THREADS_A_STEP = 64 };

struct perf_source {
	struct observation_source source;
	const struct source_setup *setup;
	struct process_model *model;
	struct perf_events events;
	int epoll;
	int64_t checked_at; /* for CPUs that have come online */

	struct capture capture;
	int64_t read_blocked_at;
	int32_t refused_pid; /* whose blocked threads could not be read, or 0 */

	struct copy_size copy_size;
	bool is_thinned; /* only some switches have their stacks taken */
	bool was_thinned;
	int64_t window_start;
	uint64_t switches_before;

	struct perf_records records;
};

static struct perf_source *perf_of(struct observation_source *source)
{
	return CONTAINER_OF(source, struct perf_source, source);
}

static void limit_switch_stacks(struct perf_source *perf, int64_t now)
{
	uint64_t switches = perf->records.switches - perf->switches_before;
	int64_t window = MAX(now - perf->window_start, RATE_WINDOW / 10);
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
		perf->switches_before = perf->records.switches;
	}
}

static void adapt_copy_size(struct perf_source *perf, int64_t now)
{
	if (!copy_size_update(&perf->copy_size, process_model_take_stack_use(perf->model), now))
		return;
	if (perf->copy_size.is_short)
		perf_events_swap(&perf->events, ROLE_SAMPLES, ROLE_SHORT_SAMPLES);
	else
		perf_events_swap(&perf->events, ROLE_SHORT_SAMPLES, ROLE_SAMPLES);
}

static struct wakeup plan_wakeup(const struct perf_source *perf, int64_t now)
{
	const struct perf_events *events = &perf->events;
	const struct perf_merge *merge = &perf->records.merge;
	struct wakeup wakeup = wakeup_on(perf->epoll, INT64_MAX);

	for (size_t i = 0; i < merge->heap.count; i++) {
		enum ring_kind kind = merge->heap.items[i]->kind;
		int64_t rest = kind == SIDEBAND_RING ? SIDEBAND_REST : SWITCH_REST;

		if (events->wakes_at_once[kind])
			wakeup = wakeup_on(-1, MIN(wakeup.deadline, now + rest));
		/* A reader that cannot get its CPU does not tell that its ring is filling. */
		else if (kind == SAMPLE_RING && events->plan.has_readers)
			wakeup.deadline = MIN(wakeup.deadline, now + events->ring_time / 2);
	}

	/* A Go program, whose waits need no reading, may have started a script. */
	bool has_unheard_waits = perf->setup->options->language && !events->plan.reads_waits &&
				 now - perf->read_blocked_at < RATE_WINDOW;

	/* Then, and while stacks are thinned, the longer waits must be heard of in time. */
	if (has_unheard_waits || perf->is_thinned || perf->source.horizon < now)
		wakeup.deadline = MIN(wakeup.deadline, now + MILLISECOND);
	return wakeup;
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct perf_source *perf = perf_of(source);

	source->has_ended = source->is_stopping || perf_events_have_ended(&perf->events);
	/* A timer's remainder is in the accounts, thread by thread. */
	if (source->has_ended && !perf->events.plan.is_timer)
		perf_merge_push_counter(&perf->records.merge);
	source->horizon = perf_records_refresh(&perf->records, now, !source->has_ended);
	source->wakeup = plan_wakeup(perf, now);
	if (!perf->events.is_wide || now - perf->checked_at < SECOND)
		return NULL;
	perf->checked_at = now;
	return perf_events_add_cpus(&perf->events);
}

static const struct observation *lend(struct observation_source *source, int64_t horizon)
{
	return perf_records_lend(&perf_of(source)->records, horizon);
}

/* Whether the thread lay still meanwhile is for the model to find, from the later switches. */
static void read_blocked_thread(struct perf_source *perf, struct task *task)
{
	struct host *host = perf->setup->host;
	int32_t pid = task->process->pid;
	struct observation *observation = capture_blocked(
		&perf->capture, task,
		(struct observed_sample){ .cause = CAUSE_BLOCKED, .began = host_now(host) },
		!perf->source.rules.hides_kernel);

	if (observation && observation->sample.gap)
		perf->refused_pid = pid;
	if (!observation && (errno == ENOENT || errno == ESRCH))
		observation = observation_create(OBSERVED_EXIT, host_now(host), pid, task->tid);
	if (observation)
		queue_push(perf->setup->queue, observation);
}

static void follow_up(struct observation_source *source)
{
	struct perf_source *perf = perf_of(source);
	int64_t now = perf->records.merge.refreshed_at;
	size_t count = 0;

	if (perf->records.preemption)
		preemption_end_step(perf->records.preemption);
	if (perf->events.plan.has_role[ROLE_EVERY_SWITCH])
		limit_switch_stacks(perf, now);
	if (perf->events.plan.has_role[ROLE_SHORT_SAMPLES])
		adapt_copy_size(perf, now);
	for (struct task *task;
	     count < BLOCKED_THREADS_A_STEP && (task = process_model_take_blocked(perf->model));
	     count++)
		read_blocked_thread(perf, task);
	if (count)
		perf->read_blocked_at = now;
	if (count == BLOCKED_THREADS_A_STEP)
		source->wakeup.deadline = now;
}

static void rescue(struct observation_source *source, int64_t now)
{
	struct perf_records *records = &perf_of(source)->records;

	if (perf_merge_is_half_full(&records->merge))
		perf_records_copy_out(records, now);
}

static struct wakeup read_cpu(struct observation_source *source, struct cpu_thread thread)
{
	return cpu_reader_step(&perf_of(source)->records.preemption->cpus[thread.index].reader,
			       thread);
}

static void start(struct observation_source *source, struct process_model *model)
{
	struct perf_source *perf = perf_of(source);

	perf->model = model;
	if (perf->records.preemption)
		perf->records.preemption->setup.tasks = process_model_tasks(model);
}

static void summarize(const struct observation_source *source, const struct totals *totals)
{
	const struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	if (totals->lost && perf->events.was_shrunk)
		cli_notice("the kernel's buffers had only %zu KB each; allow more locked memory "
			   "(ulimit -l) to lose less",
			   perf->events.cpus[0].rings[SAMPLE_RING].size >> 10);
	if (perf->was_thinned)
		cli_notice("past %d context switches a second, one in %d had its stack taken; each "
			   "stands for the thread's other waits of the same length",
			   MAX_SWITCH_STACK_RATE, SWITCH_STRIDE);
	if (perf->records.was_throttled)
		cli_notice(
			"the kernel throttled the sampling, and what it left out is " MARKER_UNSAMPLED
			"; lower the rate, or raise kernel.perf_event_max_sample_rate");
	if (perf->refused_pid)
		live_stack_explain_refusal(perf->refused_pid);
}

static void destroy(struct observation_source *source)
{
	struct perf_source *perf = perf_of(source);

	perf_records_deinit(&perf->records);
	perf_events_deinit(&perf->events);
	capture_deinit(&perf->capture);
	id_list_deinit(&source->reader_cpus);
	descriptor_close(&perf->epoll);
	free(perf);
}

static struct error *watch(const struct perf_source *perf, int descriptor)
{
	if (descriptor < 0 || epoll_ctl(perf->epoll, EPOLL_CTL_ADD, descriptor,
					&(struct epoll_event){ .events = EPOLLIN }) == 0)
		return NULL;
	return error_system(errno, "cannot wait for samples");
}

/* The samples wake either the readers or the source, since the first to ask takes the news. */
static struct error *prepare_wakeups(struct perf_source *perf)
{
	const struct perf_events *events = &perf->events;
	struct perf_records *records = &perf->records;

	for (size_t i = 0; i < records->merge.count; i++) {
		const struct merged_ring *merged = &records->merge.rings[i];

		if (merged->kind == SAMPLE_RING && events->plan.has_readers)
			*PUSH(&perf->source.reader_cpus) = events->cpus[merged->cpu].number;
		else
			TRY(watch(perf, merged->ring->descriptor));
	}
	if (!events->plan.has_readers)
		return NULL;
	TRY(preemption_create(&records->merge, perf->setup->options->deep, &records->preemption));
	return watch(perf, records->preemption->setup.ring_is_filling);
}

static struct error *prepare(struct perf_source *perf, const struct perf_plan *plan)
{
	const struct source_setup *setup = perf->setup;
	const struct record_options *options = setup->options;

	TRY(perf_events_init(&perf->events, setup->host, plan, options,
			     setup->targets->held && !record_is_machine_wide(options)));
	perf_merge_init(&perf->records.merge, &perf->events, setup->queue);
	perf->window_start = perf->records.merge.refreshed_at;
	perf->source.rescue_interval = perf->events.ring_time / 4;
	perf->source.rules = (struct account_rules){
		.follows_threads = plan->is_timer,
		.hides_kernel = plan->attributes[ROLE_SAMPLES].exclude_kernel,
		.has_process_clocks = plan->is_timer && options->mode != RECORD_WALL,
		.pools_waits = plan->has_role[ROLE_EVERY_SWITCH],
		.holds_waits = options->wakers,
	};
	/* While it attaches there are no readers to wait for. */
	TRY(perf_attach(&perf->records, options, setup->targets));
	return prepare_wakeups(perf);
}

struct error *perf_source_open(const struct source_setup *setup, struct observation_source **result)
{
	bool has_go = TAPED(setup->host->tape,
			    targets_include_go(setup->targets, setup->options->command),
			    "targets include Go");
	struct perf_plan plan;

	TRY(perf_plan_make(setup->host, setup->options, has_go, &plan));

	struct perf_source *perf = memory_allocate(1, sizeof(*perf));

	perf->source = (struct observation_source){ .start = start,
						    .step = step,
						    .summarize = summarize,
						    .destroy = destroy,
						    .lend = lend,
						    .follow_up = follow_up,
						    .rescue = rescue,
						    .read_cpu = read_cpu,
						    .backend = "perf" };
	perf->setup = setup;
	perf->epoll = epoll_create1(EPOLL_CLOEXEC);
	struct error *error = perf->epoll < 0 ? error_system(errno, "cannot wait for samples") :
						prepare(perf, &plan);

	if (error)
		destroy(&perf->source);
	else
		*result = &perf->source;
	return error;
}
