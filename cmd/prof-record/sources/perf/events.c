#include "prof-record/sources/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "host/cgroups.h"
#include "host/limits.h"
#include "prof-record/host/cpus.h"

enum {
	USUAL_RING_SIZE = 512 << 10, /* what every user may lock for each CPU, by default */
	MAX_RING_SIZE = 8 << 20,
	SIZE_OF_ALL_RINGS = 32 << 20,
	SIZE_A_CPU_IF_MANY = 2 << 20,
	MIN_SAMPLES_IN_RING = 3,
	RING_FILLS_A_SECOND = 10,
	MAX_SAMPLE_OVERHEAD = 1536, /* registers and the kernel's call chain */
};

/* The ring belongs to an idle event of the recorder's, and so outlasts any thread of a target. */
static bool map_ring(const struct perf_events *events, struct perf_cpu *cpu, size_t index)
{
	const struct perf_event_attr owner = {
		.size = sizeof(owner),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = events->waking_size ? events->waking_size :
							  (uint32_t)(events->ring_size / 3),
	};
	int descriptor = perf_event_open_on(&owner, events->is_wide ? -1 : 0, cpu->number, 0);

	return descriptor >= 0 && perf_ring_map(&cpu->rings[index], descriptor, events->ring_size);
}

static void close_cpu(struct perf_cpu *cpu)
{
	for (struct id_list *list = cpu->events; list < cpu->events + ROLE_COUNT; list++) {
		for (size_t i = 0; i < list->count; i++)
			close(list->items[i]);
		id_list_deinit(list);
	}
	for (size_t i = 0; i < MAX_RINGS; i++)
		perf_ring_unmap(&cpu->rings[i]);
}

/* Returns errno, or 0. That is ENODEV for an event of its own on a CPU that is offline. */
static int map_rings_of(const struct perf_events *events, struct perf_cpu *cpu)
{
	close_cpu(cpu);
	for (size_t i = 0; i < events->ring_count; i++)
		if (!map_ring(events, cpu, i))
			return errno;
	return 0;
}

static int map_all_rings(struct perf_events *events)
{
	int code = 0;

	for (size_t i = 0; i < events->cpu_count; i++)
		close_cpu(&events->cpus[i]);
	for (size_t i = 0; i < events->cpu_count && (!code || code == ENODEV); i++)
		code = map_rings_of(events, &events->cpus[i]);
	return code == ENODEV ? 0 : code;
}

static struct error *map_rings(struct perf_events *events, uint64_t rate)
{
	size_t sample_size = perf_events_sample_size(events);
	size_t limit = GREATER(SIZE_OF_ALL_RINGS / events->cpu_count / events->ring_count,
			       SIZE_A_CPU_IF_MANY);
	size_t size = USUAL_RING_SIZE;

	while (size < MAX_RING_SIZE && 2 * size <= limit &&
	       size * RING_FILLS_A_SECOND < sample_size * rate)
		size *= 2;
	for (; size >= GREATER(MIN_SAMPLES_IN_RING * sample_size, (size_t)getpagesize());
	     size /= 2) {
		events->ring_size = size;
		int code = map_all_rings(events);

		if (code != EPERM && code != ENOMEM)
			return code ? error_system(code, "cannot map the buffers for samples") :
				      NULL;
		events->was_shrunk = true;
	}

	struct error *error =
		error_create("cannot map the buffers for samples: too little memory may be locked");

	error->code = ENOMEM;
	return error_advise(error,
			    "Raise the limit (ulimit -l), or end this user's other recordings.");
}

/* The inspector must see at once each switch that has no stack, and each sample that it adds to. */
static uint32_t choose_waking_size(const struct perf_plan *plan,
				   const struct record_options *options)
{
	if (options->mode == RECORD_WALL && plan->role_count == 1)
		return 1;
	return options->deep || options->language ?
		       plan->attributes[ROLE_SAMPLES].sample_stack_user :
		       0;
}

struct error *perf_events_init(struct perf_events *events, const struct perf_plan *plan,
			       const struct record_options *options, bool held)
{
	SCOPED(id_list) numbers = { 0 };
	bool comes_in_bursts = plan->role_count > 1 || !record_counts_time(options);

	*events = (struct perf_events){
		.plan = *plan,
		.ring_count = plan->role_count > 1 ? MAX_RINGS : 1,
		.waking_size = choose_waking_size(plan, options),
		.is_wide = record_is_machine_wide(options),
		.cgroup = -1,
	};
	for (size_t role = 0; role < plan->role_count; role++)
		events->plan.attributes[role].disabled =
			events->plan.attributes[role].enable_on_exec = held;
	if (options->cgroup)
		TRY(cgroups_open(options->cgroup, &events->cgroup));

	TRY(cpus_list_present(&numbers));
	events->cpus = memory_allocate(numbers.count, sizeof(*events->cpus));
	for (; events->cpu_count < numbers.count; events->cpu_count++)
		events->cpus[events->cpu_count].number = numbers.items[events->cpu_count];
	return map_rings(events, comes_in_bursts ? MAX_SWITCH_STACK_RATE : options->rate);
}

void perf_events_deinit(struct perf_events *events)
{
	for (size_t i = 0; i < events->cpu_count; i++)
		close_cpu(&events->cpus[i]);
	descriptor_close(&events->cgroup);
	table_deinit(&events->by_id);
	free(events->cpus);
}

/* Returns errno, or 0. */
static int open_events(struct perf_events *events, struct perf_cpu *cpu, int32_t target)
{
	for (size_t role = 0; role < events->plan.role_count; role++) {
		int descriptor =
			perf_event_open_on(&events->plan.attributes[role], target, cpu->number,
					   events->cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
		uint64_t id = 0;

		if (descriptor < 0)
			return errno;
		*PUSH(&cpu->events[role]) = descriptor;
		if (!limits_allow_number(descriptor, DESCRIPTOR_REQUIRED))
			return EMFILE;
		if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
		    ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT,
			  cpu->rings[role ? WAIT_RING : MAIN_RING].descriptor) != 0)
			return errno;
		if (events->origins ||
		    role) /* a table takes no 0, and gives it for what it lacks */
			table_put_number(&events->by_id, id, (uint64_t)events->origins << 8 | role);
	}
	return 0;
}

struct error *perf_events_add_thread(struct perf_events *events, int32_t tid)
{
	int code = 0;

	events->origins++;
	for (size_t i = 0; i < events->cpu_count && !code; i++)
		code = open_events(events, &events->cpus[i], tid);
	if (code != EMFILE)
		return code ? error_system(code, "cannot open a perf event") : NULL;
	return error_advise(
		error_system(code, "cannot open a perf event for each thread"),
		"Raise the descriptor limit (ulimit -n) from %d: each thread takes %zu.",
		getdtablesize(), events->cpu_count * events->plan.role_count);
}

/* When a CPU goes offline the kernel ends its events for good. */
static bool is_sampled(struct perf_cpu *cpu)
{
	uint64_t before = cpu->generation;

	cpu->generation = cpus_generation(cpu->number);
	return cpu->events[ROLE_SAMPLES].count && cpu->generation == before;
}

struct error *perf_events_add_cpus(struct perf_events *events)
{
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		if (is_sampled(cpu))
			continue;
		int code = map_rings_of(events, cpu);

		if (!code)
			code = open_events(events, cpu, events->cgroup);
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

int64_t perf_events_read_total(const struct perf_events *events)
{
	int64_t total = 0;

	for (size_t cpu = 0; cpu < events->cpu_count; cpu++) {
		const struct id_list *list = &events->cpus[cpu].events[ROLE_SAMPLES];
		int64_t count = 0;

		for (size_t i = 0; i < list->count; i++)
			total += read(list->items[i], &count, sizeof(count)) > 0 ? count : 0;
	}
	return total;
}

bool perf_events_have_ended(struct perf_events *events)
{
	/* Every thread has an event on every CPU, so one CPU tells for all. */
	const struct id_list *list = &events->cpus[0].events[ROLE_SAMPLES];

	for (; !events->is_wide && events->ended_events < list->count; events->ended_events++) {
		struct pollfd event = { .fd = list->items[events->ended_events] };

		if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
			return false;
	}
	return !events->is_wide;
}

size_t perf_events_sample_size(const struct perf_events *events)
{
	return events->plan.attributes[ROLE_SAMPLES].sample_stack_user + MAX_SAMPLE_OVERHEAD;
}
