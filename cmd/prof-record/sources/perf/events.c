#include "prof-record/sources/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/cgroups.h"
#include "host/limits.h"
#include "prof-record/host/cpus.h"

enum {
	USUAL_RING_SIZE = 512 << 10, /* what every user may lock for each CPU, by default */
	MAX_RING_SIZE = 8 << 20,
	SIZE_OF_ALL_RINGS = 32 << 20,
	SIZE_A_CPU_IF_MANY = 2 << 20,
	MIN_SMALL_RING_SIZE = 64 << 10, /* for records without stacks */
	LARGE_TO_SMALL_RING = 16,
	MIN_SAMPLES_IN_RING = 3,
	RING_FILLS_A_SECOND = 2,
	MAX_SAMPLE_OVERHEAD = 1536, /* registers and the kernel's call chain */
};

static enum ring_kind ring_of_role(const struct perf_events *events, enum event_role role)
{
	if (role == ROLE_SIDEBAND)
		return events->sideband_ring;
	return role == ROLE_SAMPLES || role == ROLE_SHORT_SAMPLES || role == ROLE_SWITCHES ?
		       SAMPLE_RING :
		       WAIT_RING;
}

/*
 * The ring belongs to an idle event of the recorder's, and so outlasts any thread of a target, and
 * a CPU's time offline. Returns errno, or 0.
 */
static int map_ring(const struct perf_events *events, struct perf_ring *ring, int cpu,
		    enum ring_kind kind, size_t size)
{
	static const char *const names[RING_KINDS] = { "samples", "sideband", "waits" };
	struct tape *tape = events->host->tape;
	const struct perf_event_attr owner = {
		.size = sizeof(owner),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = events->wakes_at_once[kind] ? 1 : (uint32_t)(size / 3),
	};
	int descriptor = tape_is_playing(tape) ? -1 : perf_event_open_on(&owner, 0, cpu, 0);
	bool is_mapped =
		(descriptor >= 0 || tape_is_playing(tape)) && perf_ring_map(ring, descriptor, size);

	ring->layout = &events->plan.layout;
	ring->tape = tape;
	snprintf(ring->name, sizeof(ring->name), "%s of cpu %d", names[kind], cpu);
	return (int)-tape_exchange(tape, is_mapped ? 0 : -errno, NULL, "map %zu for %s", size,
				   ring->name);
}

static void close_events(struct perf_cpu *cpu)
{
	for (struct id_list *list = cpu->events; list < cpu->events + ROLE_COUNT; list++) {
		for (size_t i = 0; i < list->count; i++)
			descriptor_close(&list->items[i]);
		id_list_deinit(list);
	}
}

static void unmap_rings(struct perf_events *events)
{
	for (size_t i = 0; i < events->cpu_count; i++)
		for (enum ring_kind kind = 0; kind < RING_KINDS; kind++)
			perf_ring_unmap(&events->cpus[i].rings[kind]);
}

/* `size` is that of the rings that take stacks. Returns errno, or 0. */
static int map_all_rings(struct perf_events *events, size_t size)
{
	const bool *has_role = events->plan.has_role;
	size_t small = MAX(size / LARGE_TO_SMALL_RING, MIN_SMALL_RING_SIZE);
	const size_t sizes[RING_KINDS] = {
		[SAMPLE_RING] = size,
		[SIDEBAND_RING] = events->sideband_ring == SIDEBAND_RING ? small : 0,
		[WAIT_RING] = has_role[ROLE_EVERY_SWITCH] ? size :
			      has_role[ROLE_SWITCH_NEWS]  ? MIN_SMALL_RING_SIZE :
							    0,
	};
	int64_t clock_offset = procfs_clock_offset(events->host, events->host->own_pid);
	int code = 0;

	unmap_rings(events);
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		for (enum ring_kind kind = 0; kind < RING_KINDS && !code; kind++) {
			if (sizes[kind])
				code = map_ring(events, &cpu->rings[kind], cpu->number, kind,
						sizes[kind]);
			cpu->rings[kind].clock_offset = clock_offset;
		}
	}
	return code;
}

static struct error *map_rings(struct perf_events *events, uint64_t rate)
{
	size_t sample_size = perf_events_sample_size(events);
	size_t large_rings = events->cpu_count * (events->plan.has_role[ROLE_EVERY_SWITCH] ? 2 : 1);
	size_t limit = MAX(SIZE_OF_ALL_RINGS / large_rings, SIZE_A_CPU_IF_MANY);
	size_t size = USUAL_RING_SIZE;

	while (size < MAX_RING_SIZE && 2 * size <= limit &&
	       size * RING_FILLS_A_SECOND < sample_size * rate)
		size *= 2;
	while (size >= MAX(MIN_SAMPLES_IN_RING * sample_size, (size_t)getpagesize())) {
		int code = map_all_rings(events, size);

		events->ring_time = (int64_t)(size / sample_size) * SECOND / (int64_t)rate;
		if (code != EPERM && code != ENOMEM)
			return code ? error_system(code, "cannot map the buffers for samples") :
				      NULL;
		events->was_shrunk = true;
		/* So small a ring is read often enough for the sideband records too. */
		if (size == USUAL_RING_SIZE && events->sideband_ring == SIDEBAND_RING)
			events->sideband_ring = SAMPLE_RING;
		else
			size /= 2;
	}

	struct error *error =
		error_create("cannot map the buffers for samples: too little memory may be locked");

	error->code = ENOMEM;
	return error_advise(error,
			    "Raise the limit (ulimit -l), or end this user's other recordings.");
}

struct error *perf_events_init(struct perf_events *events, struct host *host,
			       const struct perf_plan *plan, const struct record_options *options,
			       bool held)
{
	SCOPED(id_list) numbers = { 0 };
	bool comes_in_bursts = plan->has_role[ROLE_EVERY_SWITCH] || !plan->counts_time;
	bool has_wait_ring = plan->has_role[ROLE_EVERY_SWITCH] || plan->has_role[ROLE_SWITCH_NEWS];

	*events = (struct perf_events){
		.host = host,
		.plan = *plan,
		.sideband_ring = SIDEBAND_RING,
		.wakes_at_once[SIDEBAND_RING] = true,
		.is_wide = record_is_machine_wide(options),
		.cgroup = -1,
	};
	events->wakes_at_once[has_wait_ring ? WAIT_RING : SAMPLE_RING] = plan->reads_waits;
	for (size_t role = 0; role < ROLE_COUNT; role++)
		events->plan.attributes[role].disabled =
			events->plan.attributes[role].enable_on_exec = held;
	events->plan.attributes[ROLE_SHORT_SAMPLES].disabled = true;
	events->plan.attributes[ROLE_SHORT_SAMPLES].enable_on_exec = false;
	if (options->cgroup && !tape_is_playing(host->tape))
		TRY(cgroups_open(options->cgroup, &events->cgroup));

	TRY(cpus_list_present(host, &numbers));
	events->cpus = memory_allocate(numbers.count, sizeof(*events->cpus));
	for (; events->cpu_count < numbers.count; events->cpu_count++)
		events->cpus[events->cpu_count].number = numbers.items[events->cpu_count];
	return map_rings(events, comes_in_bursts ? MAX_SWITCH_STACK_RATE : MAX(options->rate, 1));
}

void perf_events_deinit(struct perf_events *events)
{
	for (size_t i = 0; i < events->cpu_count; i++)
		close_events(&events->cpus[i]);
	unmap_rings(events);
	descriptor_close(&events->cgroup);
	table_deinit(&events->by_id);
	free(events->cpus);
}

/* Sets `descriptor`, even if it fails later. Returns the event's id, or a negated errno. */
static int64_t open_event(const struct perf_events *events, const struct perf_cpu *cpu,
			  enum event_role role, int32_t target, int *descriptor)
{
	int64_t id = 0;

	*descriptor = perf_event_open_on(&events->plan.attributes[role], target, cpu->number,
					 events->cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
	if (*descriptor >= 0 && !limits_allow_number(*descriptor, DESCRIPTOR_REQUIRED))
		return -EMFILE;
	if (*descriptor < 0 || ioctl(*descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
	    ioctl(*descriptor, PERF_EVENT_IOC_SET_OUTPUT,
		  cpu->rings[ring_of_role(events, role)].descriptor) != 0)
		return -errno;
	return id;
}

/* Returns errno, or 0. The sideband comes first, so that no sample precedes what explains it. */
static int open_events(struct perf_events *events, struct perf_cpu *cpu, int32_t target)
{
	static const char *const names[ROLE_COUNT] = { "samples",	"sideband", "every switch",
						       "some switches", "wakings",  "switch news",
						       "short samples", "switches" };

	for (enum event_role role = ROLE_COUNT; role--;) {
		AUTO_CLOSE int descriptor = -1;

		if (!events->plan.has_role[role])
			continue;
		int64_t id = TAPED(events->host->tape,
				   open_event(events, cpu, role, target, &descriptor),
				   "event for %s of %d on cpu %d", names[role],
				   events->is_wide ? -1 : target, cpu->number);
		uint64_t identity = (uint64_t)events->origins << 8 | role;

		if (id < 0)
			return (int)-id;
		*PUSH(&cpu->events[role]) = descriptor;
		descriptor = -1;
		if (id && identity) /* a table takes no 0, and gives it for what it lacks */
			table_put_number(&events->by_id, (uint64_t)id, identity);
	}
	return 0;
}

struct error *perf_events_add_thread(struct perf_events *events, int32_t tid)
{
	size_t roles = 0;
	int code = 0;

	for (size_t role = 0; role < ROLE_COUNT; role++)
		roles += events->plan.has_role[role];
	events->origins++;
	for (size_t i = 0; i < events->cpu_count && !code; i++)
		code = open_events(events, &events->cpus[i], tid);
	if (code != EMFILE)
		return code ? error_system(code, "cannot open a perf event") : NULL;
	return error_advise(
		error_system(code, "cannot open a perf event for each thread"),
		"Raise the descriptor limit (ulimit -n) from %d: each thread takes %zu.",
		getdtablesize(), events->cpu_count * roles);
}

/* When a CPU goes offline the kernel ends its events for good. */
static bool is_sampled(struct tape *tape, struct perf_cpu *cpu)
{
	uint64_t before = cpu->generation;

	cpu->generation = (uint64_t)TAPED(tape, cpus_generation(cpu->number),
					  "generation of cpu %d", cpu->number);
	return cpu->events[ROLE_SAMPLES].count && cpu->generation == before;
}

struct error *perf_events_add_cpus(struct perf_events *events)
{
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		if (is_sampled(events->host->tape, cpu))
			continue;
		close_events(cpu);
		int code = open_events(events, cpu, events->cgroup);

		if (code == ENOENT && events->cgroup >= 0)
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

void perf_events_enable(const struct perf_events *events, enum event_role role, bool enables)
{
	for (const struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count;
	     cpu++)
		for (size_t i = 0; i < cpu->events[role].count; i++)
			ioctl(cpu->events[role].items[i],
			      enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_swap(const struct perf_events *events, enum event_role old, enum event_role next)
{
	for (const struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count;
	     cpu++) {
		for (size_t i = 0; i < MIN(cpu->events[old].count, cpu->events[next].count); i++) {
			ioctl(cpu->events[old].items[i], PERF_EVENT_IOC_DISABLE, 0);
			ioctl(cpu->events[next].items[i], PERF_EVENT_IOC_ENABLE, 0);
		}
	}
}

static int64_t read_counts(const struct id_list *descriptors)
{
	int64_t total = 0;
	int64_t count = 0;

	for (size_t i = 0; i < descriptors->count; i++)
		total += read(descriptors->items[i], &count, sizeof(count)) > 0 ? count : 0;
	return total;
}

int64_t perf_events_read_total(const struct perf_events *events)
{
	int64_t total = 0;

	for (const struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count;
	     cpu++)
		total += read_counts(&cpu->events[ROLE_SAMPLES]) +
			 read_counts(&cpu->events[ROLE_SHORT_SAMPLES]);
	return TAPED(events->host->tape, total, "count");
}

static bool have_hung_up(struct perf_events *events)
{
	/* Every thread has an event on every CPU, so one CPU tells for all. */
	const struct id_list *list = &events->cpus[0].events[ROLE_SIDEBAND];

	for (; !events->is_wide && events->ended_events < list->count; events->ended_events++) {
		struct pollfd event = { .fd = list->items[events->ended_events] };

		if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
			return false;
	}
	return !events->is_wide;
}

bool perf_events_have_ended(struct perf_events *events)
{
	return TAPED(events->host->tape, have_hung_up(events), "all have ended");
}

size_t perf_events_sample_size(const struct perf_events *events)
{
	return events->plan.attributes[ROLE_SAMPLES].sample_stack_user + MAX_SAMPLE_OVERHEAD;
}
