/*
 * The rings of each CPU, and the events that write to them. Either each thread has events on each
 * CPU, which new threads and processes inherit, or each CPU has events for all that runs on it.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/limits.h"
#include "prof-record/host/cpus.h"
#include "prof-record/sources/perf/source.h"

enum {
	USUAL_RING_SIZE = 512 << 10, /* what every user may lock for each CPU, by default */
	MAX_RING_SIZE = 8 << 20,
	SIZE_OF_ALL_RINGS = 32 << 20,
	SIZE_A_CPU_IF_MANY = 2 << 20,
	MIN_SMALL_RING_SIZE = 64 << 10, /* for records without stacks */
	LARGE_TO_SMALL_RING = 16,
	MIN_SAMPLES_IN_RING = 3,
	RING_FILLS_A_SECOND = 2,
};

static const struct {
	const char *name; /* on a tape */
	enum ring_kind ring;
} roles[ROLE_COUNT] = {
	[ROLE_SAMPLES] = { "samples", SAMPLE_RING },
	[ROLE_SIDEBAND] = { "sideband", SIDEBAND_RING },
	[ROLE_EVERY_SWITCH] = { "every switch", WAIT_RING },
	[ROLE_SOME_SWITCHES] = { "some switches", WAIT_RING },
	[ROLE_WAKINGS] = { "wakings", WAIT_RING },
	[ROLE_SWITCH_NEWS] = { "switch news", WAIT_RING },
	[ROLE_SHORT_SAMPLES] = { "short samples", SAMPLE_RING },
	[ROLE_SWITCHES] = { "switches", SAMPLE_RING },
};

/*
 * The ring belongs to an idle event of the recorder's, and so outlasts any thread of a target, and
 * a CPU's time offline. Returns errno, or 0.
 */
static int map_ring(struct perf_source *perf, struct cpu_ring *mapped, size_t size)
{
	static const char *const names[RING_KINDS] = { "samples", "sideband", "waits" };
	struct perf_ring *ring = &mapped->ring;
	struct tape *tape = perf->host->tape;
	int cpu = mapped->cpu->number;
	const struct perf_event_attr owner = {
		.size = sizeof(owner),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = mapped->wakes_at_once ? 1 : (uint32_t)(size / 3),
	};
	int descriptor = tape_is_playing(tape) ? -1 : perf_event_open_on(&owner, 0, cpu, 0);
	bool is_mapped =
		(descriptor >= 0 || tape_is_playing(tape)) && perf_ring_map(ring, descriptor, size);

	ring->layout = &perf->plan.layout;
	ring->tape = tape;
	snprintf(ring->name, sizeof(ring->name), "%s of cpu %d", names[mapped->kind], cpu);
	return (int)-tape_exchange(tape, is_mapped ? 0 : -errno, NULL, "map %zu for %s", size,
				   ring->name);
}

void perf_unmap_rings(struct perf_source *perf)
{
	while (perf->rings.count) {
		struct cpu_ring *mapped = perf->rings.items[--perf->rings.count];

		perf_ring_unmap(&mapped->ring);
		buffer_deinit(&mapped->joined);
	}
}

/* `size` is that of the rings that take stacks. Returns errno, or 0. */
static int map_all_rings(struct perf_source *perf, size_t size)
{
	const bool *has_role = perf->plan.has_role;
	size_t small = MAX(size / LARGE_TO_SMALL_RING, MIN_SMALL_RING_SIZE);
	const size_t sizes[RING_KINDS] = {
		[SAMPLE_RING] = size,
		[SIDEBAND_RING] = perf->sideband_ring == SIDEBAND_RING ? small : 0,
		[WAIT_RING] = has_role[ROLE_EVERY_SWITCH] ? size :
			      has_role[ROLE_SWITCH_NEWS]  ? MIN_SMALL_RING_SIZE :
							    0,
	};
	enum ring_kind ring_of_waits = sizes[WAIT_RING] ? WAIT_RING : SAMPLE_RING;
	int64_t clock_offset = procfs_clock_offset(perf->host, perf->host->own_pid);
	int code = 0;

	perf_unmap_rings(perf);
	for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++) {
		for (enum ring_kind kind = 0; kind < RING_KINDS && !code; kind++) {
			struct cpu_ring *mapped = &cpu->rings[kind];

			if (!sizes[kind])
				continue;
			*mapped = (struct cpu_ring){
				.cpu = cpu,
				.kind = kind,
				.wakes_at_once = kind == SIDEBAND_RING ||
						 (kind == ring_of_waits && perf->plan.reads_waits),
				.scan = { .ring = &mapped->ring, .joined = &mapped->joined },
			};
			*PUSH(&perf->rings) = mapped;
			code = map_ring(perf, mapped, sizes[kind]);
			mapped->ring.clock_offset = clock_offset;
		}
	}
	return code;
}

struct error *perf_map_rings(struct perf_source *perf)
{
	bool has_switch_stacks = perf->plan.has_role[ROLE_EVERY_SWITCH];
	bool comes_in_bursts = has_switch_stacks || !perf->plan.counts_time;
	uint64_t rate =
		comes_in_bursts ? MAX_SWITCH_STACK_RATE : MAX(perf->setup->options->rate, 1);
	size_t sample_size = perf->plan.sample_size;
	size_t large_rings = perf->cpu_count * (has_switch_stacks ? 2 : 1);
	size_t limit = MAX(SIZE_OF_ALL_RINGS / large_rings, SIZE_A_CPU_IF_MANY);
	size_t size = USUAL_RING_SIZE;

	while (size < MAX_RING_SIZE && 2 * size <= limit &&
	       size * RING_FILLS_A_SECOND < sample_size * rate)
		size *= 2;
	perf->sideband_ring = SIDEBAND_RING;
	while (size >= MAX(MIN_SAMPLES_IN_RING * sample_size, (size_t)getpagesize())) {
		int code = map_all_rings(perf, size);

		perf->ring_time = (int64_t)(size / sample_size) * SECOND / (int64_t)rate;
		if (code != EPERM && code != ENOMEM)
			return code ? error_system(code, "cannot map the buffers for samples") :
				      NULL;
		perf->was_shrunk = true;
		/* So small a ring is read often enough for the sideband records too. */
		if (size == USUAL_RING_SIZE && perf->sideband_ring == SIDEBAND_RING)
			perf->sideband_ring = SAMPLE_RING;
		else
			size /= 2;
	}

	struct error *error =
		error_create("cannot map the buffers for samples: too little memory may be locked");

	error->code = ENOMEM;
	return error_advise(error,
			    "Raise the limit (ulimit -l), or end this user's other recordings.");
}

/* Sets the event's descriptor, even if it fails later. Returns its id, or a negated errno. */
static int64_t open_event(const struct perf_source *perf, struct perf_event *event, int32_t target)
{
	struct perf_event_attr attributes = perf->plan.attributes[event->role];
	enum ring_kind kind =
		event->role == ROLE_SIDEBAND ? perf->sideband_ring : roles[event->role].ring;
	int64_t id = 0;

	if (!attributes.disabled)
		attributes.disabled = attributes.enable_on_exec = perf->is_held;
	event->descriptor = perf_event_open_on(&attributes, target, event->cpu->number,
					       perf->cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
	if (event->descriptor >= getdtablesize() - RESERVED_DESCRIPTORS)
		return -EMFILE;
	if (event->descriptor < 0 || ioctl(event->descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
	    ioctl(event->descriptor, PERF_EVENT_IOC_SET_OUTPUT,
		  event->cpu->rings[kind].ring.descriptor) != 0)
		return -errno;
	return id;
}

/* Returns errno, or 0. The sideband comes first, so that no sample precedes what explains it. */
static int open_events(struct perf_source *perf, const struct perf_cpu *cpu, int32_t target)
{
	for (enum event_role role = ROLE_COUNT; role--;) {
		struct perf_event event = { -1, role, (uint32_t)perf->attached.count, cpu };

		if (!perf->plan.has_role[role])
			continue;
		int64_t id = TAPED(perf->host->tape, open_event(perf, &event, target),
				   "event for %s of %d on cpu %d", roles[role].name,
				   perf->plan.is_wide ? -1 : target, cpu->number);

		if (id < 0) {
			descriptor_close(&event.descriptor);
			return (int)-id;
		}
		*PUSH(&perf->events) = event;
		table_put_number(&perf->events_by_id, (uint64_t)id, perf->events.count);
	}
	return 0;
}

struct error *perf_events_add_thread(struct perf_source *perf, int32_t tid)
{
	size_t role_count = 0;
	int code = 0;

	for (size_t role = 0; role < ROLE_COUNT; role++)
		role_count += perf->plan.has_role[role];
	table_put_number(&perf->attached, (uint64_t)tid, true);
	for (size_t i = 0; i < perf->cpu_count && !code; i++)
		code = open_events(perf, &perf->cpus[i], tid);
	if (code != EMFILE)
		return code ? error_system(code, "cannot open a perf event") : NULL;
	return error_advise(
		error_system(code, "cannot open a perf event for each thread"),
		"Raise the descriptor limit (ulimit -n) from %d: each thread takes %zu.",
		getdtablesize(), perf->cpu_count * role_count);
}

static void close_events(struct perf_source *perf, const struct perf_cpu *cpu)
{
	for (size_t i = 0; i < perf->events.count; i++) {
		if (perf->events.items[i].cpu == cpu) {
			descriptor_close(&perf->events.items[i].descriptor);
			perf->events.items[i].descriptor = -1;
		}
	}
}

struct error *perf_events_add_cpus(struct perf_source *perf)
{
	for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++) {
		uint64_t generation =
			(uint64_t)TAPED(perf->host->tape, cpus_generation(cpu->number),
					"generation of cpu %d", cpu->number);

		/* When a CPU goes offline the kernel ends its events for good. */
		if (cpu->has_events && cpu->generation == generation)
			continue;
		close_events(perf, cpu);
		int code = open_events(perf, cpu, perf->cgroup);

		cpu->generation = generation;
		cpu->has_events = !code;
		if (code == ENOENT && perf->cgroup >= 0)
			return error_advise(
				error_create("cannot sample the cgroup: perf events do "
					     "not know it"),
				"Give one of the hierarchy that has the perf_event "
				"controller, and enable a controller such as cpu in its "
				"parent's cgroup.subtree_control.");
		if (code && code != ENODEV)
			return error_advise(error_system(code, "cannot sample CPU %d", cpu->number),
					    PRIVILEGE_REMEDY);
	}
	return NULL;
}

void perf_events_swap(const struct perf_source *perf, enum event_role off, enum event_role on)
{
	size_t count = perf->events.count;

	for (size_t i = 0; i < count; i++) {
		/* A thread's events are listed by falling role, and `off` must be met first. */
		const struct perf_event *event = &perf->events.items[off > on ? i : count - 1 - i];

		if (event->role == off)
			ioctl(event->descriptor, PERF_EVENT_IOC_DISABLE, 0);
		else if (event->role == on)
			ioctl(event->descriptor, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void perf_events_push_counter(const struct perf_source *perf)
{
	int64_t total = 0;

	/* The counter of a CPU's own timer goes on while the CPU is idle. */
	if (perf->plan.is_wide)
		return;
	for (size_t i = 0; i < perf->events.count; i++) {
		const struct perf_event *event = &perf->events.items[i];
		int64_t count = 0;

		if (role_takes_samples(event->role) &&
		    read(event->descriptor, &count, sizeof(count)) > 0)
			total += count;
	}

	struct observation *counter =
		observation_create(OBSERVED_COUNTER, host_now(perf->host), UNKNOWN_ID, UNKNOWN_ID);

	counter->total = TAPED(perf->host->tape, total, "count");
	queue_push(perf->setup->queue, counter);
}

static bool have_hung_up(struct perf_source *perf)
{
	for (; perf->ended_events < perf->events.count; perf->ended_events++) {
		const struct perf_event *event = &perf->events.items[perf->ended_events];
		struct pollfd polled = { .fd = event->descriptor };

		/* Every thread has an event on every CPU, so one CPU tells for all. */
		if (event->role == ROLE_SIDEBAND && event->cpu == perf->cpus &&
		    (poll(&polled, 1, 0) <= 0 || !(polled.revents & POLLHUP)))
			return false;
	}
	return true;
}

bool perf_events_have_ended(struct perf_source *perf)
{
	return TAPED(perf->host->tape, !perf->plan.is_wide && have_hung_up(perf), "all have ended");
}
