#include "prof-record/sources/perf/source.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "host/cgroups.h"
#include "perf/departure.h"
#include "prof-record/host/cpus.h"
#include "prof-record/host/programs.h"

/* Where each switch or each mapping wakes the source, it rests this long to bound its cost. */
#define SWITCH_REST (200 * MICROSECOND)
#define SIDEBAND_REST MILLISECOND

/* How long the switch rate is measured for, before all stacks are taken again. */
#define RATE_WINDOW (100 * MILLISECOND)

/* So many blocked threads are read before the newer records are. */
enum { BLOCKED_THREADS_A_STEP = 64 };

static struct perf_source *perf_of(struct observation_source *source)
{
	return CONTAINER_OF(source, struct perf_source, source);
}

static void limit_switch_stacks(struct perf_source *perf, int64_t now)
{
	int64_t window = MAX(now - perf->window_start, RATE_WINDOW / 10);
	int64_t rate = (int64_t)perf->switches * SECOND / window;
	bool is_over = window >= RATE_WINDOW;

	if (!perf->is_thinned && rate > MAX_SWITCH_STACK_RATE) {
		perf_events_swap(perf, ROLE_EVERY_SWITCH, ROLE_NONE);
		perf->is_thinned = perf->was_thinned = true;
	} else if (perf->is_thinned && is_over && rate < MAX_SWITCH_STACK_RATE * 3 / 4) {
		perf_events_swap(perf, ROLE_NONE, ROLE_EVERY_SWITCH);
		perf->is_thinned = false;
	}
	if (is_over) {
		perf->window_start = now;
		perf->switches = 0;
	}
}

static void adapt_copy_size(struct perf_source *perf, int64_t now)
{
	if (!copy_size_update(&perf->copy_size, process_model_take_stack_use(perf->model), now))
		return;
	if (perf->copy_size.is_short)
		perf_events_swap(perf, ROLE_SAMPLES, ROLE_SHORT_SAMPLES);
	else
		perf_events_swap(perf, ROLE_SHORT_SAMPLES, ROLE_SAMPLES);
}

static struct wakeup plan_wakeup(const struct perf_source *perf, int64_t now)
{
	struct wakeup wakeup = wakeup_on(perf->epoll, INT64_MAX);

	for (size_t i = 0; i < perf->heap.count; i++) {
		const struct cpu_ring *ring = perf->heap.items[i].pointer;
		int64_t rest = ring->kind == SIDEBAND_RING ? SIDEBAND_REST : SWITCH_REST;

		if (ring->wakes_at_once)
			wakeup = wakeup_on(-1, MIN(wakeup.deadline, now + rest));
		/* A reader that cannot get its CPU does not tell that its ring is filling. */
		else if (ring->kind == SAMPLE_RING && perf->plan.has_readers)
			wakeup.deadline = MIN(wakeup.deadline, now + perf->ring_time / 2);
	}

	/* Switches do not wake the source for Go, but Go may have started a script. */
	bool has_unheard_waits = perf->setup->options->language && !perf->plan.reads_waits &&
				 now - perf->read_blocked_at < RATE_WINDOW;

	/* Poll for such waits, for those whose stacks were skipped, and for late readers. */
	if (has_unheard_waits || perf->is_thinned || perf->source.horizon < now)
		wakeup.deadline = MIN(wakeup.deadline, now + MILLISECOND);
	return wakeup;
}

static struct error *step(struct observation_source *source, int64_t now)
{
	struct perf_source *perf = perf_of(source);

	source->has_ended = source->is_stopping || perf_events_have_ended(perf);
	/* With a timer, the accounts find the unsampled time thread by thread instead. */
	if (source->has_ended && !perf->plan.is_timer)
		perf_events_push_counter(perf);
	perf_records_refresh(perf, now);
	source->horizon = source->has_ended ? now : preemption_horizon(perf, now);
	source->wakeup = plan_wakeup(perf, now);
	if (!perf->plan.is_wide || now - perf->cpus_checked_at < SECOND)
		return NULL;
	perf->cpus_checked_at = now;
	return perf_events_add_cpus(perf);
}

/* Whether the thread stayed off-CPU meanwhile is for the model to find, from the later switches. */
static void read_blocked_thread(struct perf_source *perf, struct task *task)
{
	struct host *host = perf->host;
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
	int64_t now = perf->refreshed_at;
	size_t count = 0;

	if (perf->plan.has_readers)
		preemption_end_step(perf);
	if (perf->plan.has_role[ROLE_EVERY_SWITCH])
		limit_switch_stacks(perf, now);
	if (perf->plan.has_role[ROLE_SHORT_SAMPLES])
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

static void drain(struct observation_source *source, int64_t now)
{
	struct perf_source *perf = perf_of(source);
	bool is_needed = false;

	for (size_t i = 0; i < perf->rings.count; i++) {
		struct perf_ring *ring = &perf->rings.items[i]->ring;

		is_needed |= perf_ring_head(ring) - perf_ring_tail(ring) > ring->size / 2;
	}
	if (is_needed)
		perf_records_copy_out(perf, now);
}

static struct wakeup read_cpu(struct observation_source *source, struct cpu_thread thread)
{
	return cpu_reader_step(&perf_of(source)->cpus[thread.index].reader, thread);
}

static void start(struct observation_source *source, struct process_model *model)
{
	perf_of(source)->model = model;
	perf_of(source)->readers.tasks = process_model_tasks(model);
}

static void summarize(const struct observation_source *source, const struct totals *totals)
{
	const struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	if (totals->lost && perf->was_shrunk)
		cli_notice("the kernel's buffers had only %zu KB each; allow more locked memory "
			   "(ulimit -l) to lose less",
			   perf->cpus[0].rings[SAMPLE_RING].ring.size >> 10);
	if (perf->was_thinned)
		cli_notice("past %d context switches a second, one in %d had its stack taken; each "
			   "stands for the thread's other waits of the same length",
			   MAX_SWITCH_STACK_RATE, SWITCH_STRIDE);
	if (perf->was_throttled)
		cli_notice(
			"the kernel throttled the sampling, and what it left out is " MARKER_UNSAMPLED
			"; lower the rate, or raise kernel.perf_event_max_sample_rate");
	if (perf->refused_pid)
		live_stack_explain_refusal(perf->refused_pid, cli_notice);
}

static void destroy(struct observation_source *source)
{
	struct perf_source *perf = perf_of(source);

	for (size_t i = 0; i < perf->events.count; i++)
		descriptor_close(&perf->events.items[i].descriptor);
	perf_unmap_rings(perf);
	for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++) {
		snapshot_list_drop(&cpu->snapshots, cpu->snapshots.count);
		free(cpu->snapshots.items);
		cpu_reader_deinit(&cpu->reader);
	}
	free(perf->cpus);
	free(perf->rings.items);
	free(perf->heap.items);
	free(perf->events.items);
	table_deinit(&perf->events_by_id);
	table_deinit(&perf->attached);
	perf_observation_clear(&perf->for_lending);
	perf_observation_clear(&perf->for_copying);
	buffer_deinit(&perf->joined);
	capture_deinit(&perf->capture);
	id_list_deinit(&source->reader_cpus);
	descriptor_close(&perf->readers.has_work);
	descriptor_close(&perf->readers.ring_is_filling);
	descriptor_close(&perf->cgroup);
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

static struct error *prepare_readers(struct perf_source *perf)
{
	bool misses_kernel = perf->plan.is_timer && perf->source.rules.hides_kernel;

	perf->readers = (struct reader_setup){
		.ring_time = perf->ring_time,
		.reads_all = perf->setup->options->deep,
		.timer_period = misses_kernel ? (int64_t)perf->setup->options->period : 0,
		.has_work = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.ring_is_filling = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (perf->readers.has_work < 0 || perf->readers.ring_is_filling < 0)
		return error_system(errno, "cannot make an event descriptor");
	for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++) {
		cpu->reader.setup = &perf->readers;
		cpu->reader.ring = &cpu->rings[SAMPLE_RING].ring;
		*PUSH(&perf->source.reader_cpus) = cpu->number;
	}
	return watch(perf, perf->readers.ring_is_filling);
}

static struct error *prepare(struct perf_source *perf)
{
	const struct record_options *options = perf->setup->options;
	const struct perf_plan *plan = &perf->plan;
	struct tape *tape = perf->host->tape;
	SCOPED(id_list) numbers = { 0 };

	perf->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (perf->epoll < 0)
		return error_system(errno, "cannot wait for samples");

	bool has_go = TAPED(tape, targets_include_go(perf->setup->targets, options->command),
			    "targets include Go");

	TRY(perf_plan_make(perf->host, options, has_go, &perf->plan));
	perf->is_held = perf->setup->targets->held && !plan->is_wide;
	perf->source.rules = (struct account_rules){
		.follows_threads = plan->is_timer,
		.hides_kernel = plan->attributes[ROLE_SAMPLES].exclude_kernel,
		.has_process_clocks = plan->is_timer && options->mode != RECORD_WALL,
		.pools_waits = plan->has_role[ROLE_EVERY_SWITCH],
		.holds_waits = options->wakers,
	};
	if (options->cgroup && !tape_is_playing(tape))
		TRY(cgroups_open(options->cgroup, &perf->cgroup));

	TRY(cpus_list_present(perf->host, &numbers));
	perf->cpus = memory_allocate(numbers.count, sizeof(*perf->cpus));
	for (; perf->cpu_count < numbers.count; perf->cpu_count++)
		perf->cpus[perf->cpu_count].number = numbers.items[perf->cpu_count];
	TRY(perf_map_rings(perf));
	perf->source.drain_interval = perf->ring_time / 4;
	perf->window_start = perf->refreshed_at = host_now(perf->host);

	/* A ring wakes only the first thread that polls it: its reader if it has one, or ours. */
	for (size_t i = 0; i < perf->rings.count; i++)
		if (perf->rings.items[i]->kind != SAMPLE_RING || !plan->has_readers)
			TRY(watch(perf, perf->rings.items[i]->ring.descriptor));
	if (plan->has_readers)
		TRY(prepare_readers(perf));
	return perf_attach(perf);
}

struct error *perf_source_open(const struct source_setup *setup, struct observation_source **result)
{
	struct perf_source *perf = memory_allocate(1, sizeof(*perf));

	perf->source = (struct observation_source){ .start = start,
						    .step = step,
						    .summarize = summarize,
						    .destroy = destroy,
						    .lend = perf_records_lend,
						    .follow_up = follow_up,
						    .drain = drain,
						    .read_cpu = read_cpu,
						    .backend = "perf" };
	perf->setup = setup;
	perf->host = setup->host;
	perf->cgroup = perf->readers.has_work = perf->readers.ring_is_filling = -1;
	perf->least_delay = KERNEL_DELAY_LIMIT;

	struct error *error = prepare(perf);

	if (error)
		destroy(&perf->source);
	else
		*result = &perf->source;
	return error;
}
