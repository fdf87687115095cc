#include "prof-record/sources/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "perf/record.h"
#include "prof-record/host/permissions.h"

enum {
	USUAL_RING_SIZE = 512 << 10, /* what every user may lock for each CPU, by default */
	MAX_RING_SIZE = 8 << 20,
	MAX_SIZE_OF_ALL_RINGS = 32 << 20,
	MIN_SAMPLES_IN_RING = 3,
	RING_FILLS_A_SECOND = 10,
	MAX_SAMPLE_OVERHEAD = 1536, /* registers and the kernel's call chain */
	SPARE_DESCRIPTORS = 12,	    /* for the output, /proc, and the files that are unwound */
};

static int open_event(const struct perf_event_attr *attributes, int32_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr sampling_attributes(const struct record_options *options)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = (uint64_t)record_period(options),
		.sample_type = PERF_RECORD_FIELDS,
		.sample_regs_user = registers_perf_mask(arch_host()),
		.sample_stack_user = (uint32_t)options->stack_size & ~7U,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.disabled = true,
		.inherit = true,
		.exclude_hv = true,
		.exclude_callchain_user = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.context_switch = true,
	};
}

/* Tries the attributes on the recorder itself, and gives up those that the kernel refuses. */
static struct error *negotiate(struct perf_event_attr *attributes)
{
	for (;;) {
		AUTO_CLOSE int descriptor = open_event(attributes, 0, -1);

		if (descriptor >= 0)
			return NULL;
		if (errno == EINVAL && attributes->build_id) /* before Linux 5.12 */
			attributes->build_id = false;
		else if ((errno == EACCES || errno == EPERM) && !attributes->exclude_kernel)
			attributes->exclude_kernel = attributes->exclude_callchain_kernel = true;
		else
			return permission_explain_perf(errno);
	}
}

struct error *perf_events_check(const struct record_options *options)
{
	struct perf_event_attr attributes = sampling_attributes(options);

	return negotiate(&attributes);
}

static struct error *list_cpus(struct perf_events *events)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	SCOPED(buffer) text = { 0 };
	size_t capacity = 0;

	if (!procfs_read(&text, path))
		return error_advise(error_system(errno, "cannot read %s", path), "Mount /sys.");
	for (char *rest = buffer_text(&text); rest;) {
		char *range = strsep(&rest, ",");
		long first = strtol(range, &range, 10);
		long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;

		for (long number = first; number <= last; number++) {
			RESERVE(events->cpus, capacity, events->cpu_count + 1);
			events->cpus[events->cpu_count++] =
				(struct perf_cpu){ .number = (int)number, .ring_descriptor = -1 };
		}
	}
	return NULL;
}

/* The ring belongs to an idle event on the recorder, and so outlasts any thread of the target. */
static bool map_ring(struct perf_cpu *cpu, size_t size, size_t waking_size)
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
		.wakeup_watermark = (uint32_t)waking_size,
	};

	cpu->ring_descriptor = open_event(&owner, 0, cpu->number);
	return cpu->ring_descriptor >= 0 && perf_ring_map(&cpu->ring, cpu->ring_descriptor, size);
}

static void unmap_rings(struct perf_events *events)
{
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		perf_ring_unmap(&cpu->ring);
		if (cpu->ring_descriptor >= 0)
			close(cpu->ring_descriptor);
		cpu->ring_descriptor = -1;
	}
}

/* Returns errno, or 0. */
static int map_rings_of_size(struct perf_events *events, size_t size)
{
	size_t waking_size =
		events->wakes_for_each_sample ? events->attributes.sample_stack_user : size / 3;

	unmap_rings(events);
	for (size_t i = 0; i < events->cpu_count; i++)
		if (!map_ring(&events->cpus[i], size, waking_size))
			return errno;
	return 0;
}

static struct error *map_rings(struct perf_events *events, uint64_t rate)
{
	size_t sample_size = perf_events_sample_size(events);
	size_t size = USUAL_RING_SIZE;

	while (size < MAX_RING_SIZE && 2 * size * events->cpu_count <= MAX_SIZE_OF_ALL_RINGS &&
	       size * RING_FILLS_A_SECOND < sample_size * rate)
		size *= 2;
	for (; size >= MIN_SAMPLES_IN_RING * sample_size; size /= 2) {
		int code = map_rings_of_size(events, size);

		if (code != EPERM && code != ENOMEM)
			return code ? error_system(code, "cannot map the buffers for samples") :
				      NULL;
	}
	return error_advise(error_create("cannot map the buffers for samples: too little memory "
					 "may be locked"),
			    "Raise the limit (ulimit -l), or end this user's other recordings.");
}

struct error *perf_events_init(struct perf_events *events, const struct record_options *options,
			       bool held)
{
	*events = (struct perf_events){ .attributes = sampling_attributes(options),
					.wakes_for_each_sample = options->deep };
	TRY(list_cpus(events));
	TRY(negotiate(&events->attributes));
	events->attributes.disabled = events->attributes.enable_on_exec = held;
	return map_rings(events, options->rate);
}

void perf_events_deinit(struct perf_events *events)
{
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		for (size_t i = 0; i < cpu->events.count; i++)
			close(cpu->events.items[i]);
		id_list_deinit(&cpu->events);
	}
	unmap_rings(events);
	free(events->cpus);
	*events = (struct perf_events){ 0 };
}

static struct error *check_descriptors(const struct perf_events *events, int descriptor)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (descriptor >= 0 ? (rlim_t)descriptor + SPARE_DESCRIPTORS < limit.rlim_cur :
			      errno != EMFILE)
		return NULL;
	return error_advise(
		error_system(EMFILE, "cannot open a perf event for each thread"),
		"Raise the descriptor limit (ulimit -n) from %ju: each thread takes %zu.",
		(uintmax_t)limit.rlim_cur, events->cpu_count);
}

struct error *perf_events_add_thread(struct perf_events *events, int32_t tid)
{
	for (struct perf_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		int descriptor = open_event(&events->attributes, tid, cpu->number);

		if (descriptor >= 0)
			*PUSH(&cpu->events) = descriptor;
		TRY(check_descriptors(events, descriptor));
		if (descriptor < 0 ||
		    ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring_descriptor) != 0)
			return error_system(errno, "cannot open a perf event");
	}
	return NULL;
}

static int64_t read_time(int descriptor)
{
	int64_t time = 0;

	return read(descriptor, &time, sizeof(time)) == sizeof(time) ? time : 0;
}

bool perf_cpu_runs_last_thread(const struct perf_cpu *cpu)
{
	int descriptor = cpu->events.items[cpu->events.count - 1];
	int64_t time = read_time(descriptor);

	return time && read_time(descriptor) > time;
}

int64_t perf_cpu_read_time(const struct perf_cpu *cpu)
{
	int64_t time = 0;

	for (size_t i = 0; i < cpu->events.count; i++)
		time += read_time(cpu->events.items[i]);
	return time;
}

bool perf_events_have_ended(struct perf_events *events)
{
	/* Every thread has an event on every CPU, so one CPU tells for all. */
	struct perf_cpu *cpu = &events->cpus[0];

	for (; cpu->ended_events < cpu->events.count; cpu->ended_events++) {
		struct pollfd event = { .fd = cpu->events.items[cpu->ended_events] };

		if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
			return false;
	}
	return true;
}

size_t perf_events_sample_size(const struct perf_events *events)
{
	return events->attributes.sample_stack_user + MAX_SAMPLE_OVERHEAD;
}
