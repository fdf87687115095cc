#include "prof-record/sources/perf/attributes.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "host/permissions.h"
#include "prof-record/host/cpus.h"
#include "prof-record/host/tracefs.h"
#include "prof-record/sources/perf/copy_size.h"

enum {
	SAMPLE_CGROUP = 1 << 21,
	PMU_TYPE_SHIFT = 32,
	MAX_SAMPLE_OVERHEAD = 1536, /* registers and the kernel's call chain */
};

/* The type of the PMU that counts on `cpu`, if there are several kinds of core; else 0. */
static uint64_t find_core_pmu(int cpu)
{
	SCOPED(buffer) text = { 0 };
	SCOPED(id_list) cpus = { 0 };
	glob_t lists = { 0 };
	uint64_t type = 0;

	glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &lists);
	for (size_t i = 0; lists.gl_pathc > 1 && i < lists.gl_pathc; i++) {
		const char *path = lists.gl_pathv[i];

		cpus_read_list(live_host(), path, &cpus);
		if (id_list_has(&cpus, cpu) && procfs_read(live_host(), &text, "%.*stype",
							   (int)(text_basename(path) - path), path))
			type = strtoull(buffer_text(&text), NULL, 10);
	}
	globfree(&lists);
	return type;
}

int perf_event_open_on(const struct perf_event_attr *attributes, int32_t target, int cpu,
		       unsigned long flags)
{
	struct perf_event_attr chosen = *attributes;

	if (chosen.type == PERF_TYPE_HARDWARE)
		chosen.config |= find_core_pmu(cpu) << PMU_TYPE_SHIFT;
	return (int)syscall(SYS_perf_event_open, &chosen, target, cpu, -1,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

/* Returns errno, or 0. */
static int try_event(struct tape *tape, struct perf_event_attr attributes)
{
	attributes.disabled = true;
	AUTO_CLOSE int descriptor =
		tape_is_playing(tape) ? -1 : perf_event_open_on(&attributes, 0, -1, 0);

	return (int)-TAPED(tape, descriptor < 0 ? -errno : 0, "try event %u:%llu%s",
			   attributes.type, attributes.config,
			   attributes.exclude_kernel ? " without kernel" : "");
}

static struct perf_event_attr common_attributes(const struct record_options *options)
{
	bool is_wide = record_is_machine_wide(options);

	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER | (options->period ? 0 : PERF_SAMPLE_PERIOD) |
			       (options->wakers ? PERF_SAMPLE_RAW : 0) |
			       (is_wide ? SAMPLE_CGROUP : 0),
		.sample_regs_user = registers_perf_mask(arch_host()),
		.sample_stack_user = (uint32_t)options->stack_size & ~7U,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.inherit = !is_wide,
		.exclude_callchain_user = true,
	};
}

/* These happen in the kernel, so an event that leaves the kernel out opens and yields nothing. */
static bool needs_kernel(uint32_t type, uint64_t config)
{
	return type == PERF_TYPE_TRACEPOINT ||
	       (type == PERF_TYPE_SOFTWARE && (config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					       config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

/* Sets the remedy to the list of the events that this user can sample here. */
static struct error *offer_events(struct tape *tape, struct error *error,
				  struct perf_event_attr attributes)
{
	SCOPED(buffer) names = { 0 };

	attributes.freq = false;
	attributes.sample_period = SECOND;
	for (const struct named_event *event = named_events; event->name; event++) {
		attributes.type = event->type;
		attributes.config = event->config;
		if (!(attributes.exclude_kernel && needs_kernel(event->type, event->config)) &&
		    !try_event(tape, attributes))
			buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
	}
	return error_advise(error, "%s%sThese can be sampled here: %s%s.",
			    error->remedy ? error->remedy : "", error->remedy ? " " : "",
			    buffer_text(&names),
			    attributes.exclude_kernel ? "" : ", and tracepoints as GROUP:NAME");
}

static struct error *choose_event(struct tape *tape, const struct record_options *options,
				  struct perf_event_attr *attributes)
{
	const struct named_event *event = options->named_event;
	uint64_t config = event ? event->config : 0;

	if (!event && !strchr(options->event, ':'))
		return error_create("no event has that name");
	attributes->type = event ? event->type : PERF_TYPE_TRACEPOINT;
	if (attributes->exclude_kernel && needs_kernel(attributes->type, config))
		return error_advise(
			error_create("it happens in the kernel, which this user may not "
				     "sample"),
			PRIVILEGE_REMEDY);
	if (!event)
		TRY(tracefs_find(tape, options->event, NULL, &config, NULL));
	if (record_counts_time(options))
		config = record_is_machine_wide(options) ? PERF_COUNT_SW_CPU_CLOCK :
							   PERF_COUNT_SW_TASK_CLOCK;
	attributes->config = config;
	attributes->freq = !options->period;
	attributes->sample_period = options->period ? options->period : options->rate;

	int code = try_event(tape, *attributes);

	if (code == ENOENT || code == EOPNOTSUPP || code == ENODEV)
		return error_create("this machine has no such counter, or a hypervisor hides it");
	if (code == EINVAL && attributes->freq)
		return error_create("the rate is above kernel.perf_event_max_sample_rate");
	return code ? error_system(code, "the kernel refuses it") : NULL;
}

static void add_role(struct perf_plan *plan, enum event_role role,
		     struct perf_event_attr attributes)
{
	plan->has_role[role] = true;
	plan->attributes[role] = attributes;
}

static struct error *plan_wakings(struct tape *tape, struct perf_plan *plan,
				  struct perf_event_attr common)
{
	uint64_t id = 0;

	if (common.exclude_kernel)
		return error_advise(error_create("this user may not sample the kernel"),
				    PRIVILEGE_REMEDY);
	if (TAPED(tape, !procfs_is_in_first_pid_namespace(), "in a pid namespace"))
		return error_advise(error_create("the kernel tells them by ids that this pid "
						 "namespace does not have"),
				    "Record from outside the container.");
	TRY(tracefs_find(tape, "sched:sched_waking", "pid", &id, &plan->woken_offset));
	common.type = PERF_TYPE_TRACEPOINT;
	common.config = id;
	add_role(plan, ROLE_WAKINGS, common);
	return NULL;
}

static void plan_short_copies(struct perf_plan *plan, struct perf_event_attr common, uint64_t rate)
{
	plan->attributes[ROLE_SAMPLES].context_switch = false;
	common.context_switch = true;
	add_role(plan, ROLE_SWITCHES, common);

	struct perf_event_attr samples = plan->attributes[ROLE_SAMPLES];

	samples.disabled = true;
	samples.sample_stack_user = SHORT_COPY_SIZE;
	samples.wakeup_events = (uint32_t)(rate / SHORT_COPY_CHECKS_A_SECOND);
	add_role(plan, ROLE_SHORT_SAMPLES, samples);
}

static void plan_waits(struct perf_plan *plan, struct perf_event_attr common)
{
	if (!common.exclude_kernel) {
		common.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
		add_role(plan, ROLE_EVERY_SWITCH, common);
		common.sample_period = SWITCH_STRIDE;
		add_role(plan, ROLE_SOME_SWITCHES, common);
	} else if (plan->has_readers) {
		common.context_switch = true;
		add_role(plan, ROLE_SWITCH_NEWS, common);
	}
}

struct error *perf_plan_make(struct host *host, const struct record_options *options, bool has_go,
			     struct perf_plan *plan)
{
	struct perf_event_attr common = common_attributes(options);
	bool is_wide = record_is_machine_wide(options);
	bool is_wall = options->mode == RECORD_WALL;
	int code = try_event(host->tape, common);

	if (is_denial(code) && is_wide)
		return error_advise(error_system(code, "cannot record other users' processes"),
				    PRIVILEGE_REMEDY);
	if (is_denial(code)) {
		common.exclude_kernel = common.exclude_callchain_kernel = true;
		code = try_event(host->tape, common);
	}
	if (code)
		return permission_explain_perf(code);

	struct perf_event_attr samples = common;
	struct error *error = choose_event(host->tape, options, &samples);

	if (error)
		return offer_events(host->tape,
				    error_wrap(error, "cannot sample %s", options->event), common);
	*plan = (struct perf_plan){
		.layout = { .arch = arch_host(),
			    .sample_type = common.sample_type,
			    .sample_regs_user = common.sample_regs_user,
			    .sample_id_all = true },
		.sample_size = common.sample_stack_user + MAX_SAMPLE_OVERHEAD,
		.is_wide = is_wide,
		.counts_time = record_counts_time(options),
		.is_synchronous =
			!record_counts_time(options) && samples.type != PERF_TYPE_HARDWARE,
		.has_readers = options->language || options->deep || has_go,
		.reads_waits = is_wall && (common.exclude_kernel ||
					   (options->language && !has_go) || options->deep),
		/* A CPU's own timer runs whoever is on it, and so misses no thread's time. */
		.is_timer = record_counts_time(options) && (!is_wide || is_wall),
	};
	struct perf_event_attr sideband = common;

	sideband.mmap = sideband.mmap2 = sideband.comm = sideband.comm_exec = sideband.task = true;
	add_role(plan, ROLE_SIDEBAND, sideband);
	samples.context_switch = plan->is_timer || plan->has_readers;
	samples.wakeup_events = plan->has_readers;
	samples.exclude_idle = is_wide && plan->counts_time;
	add_role(plan, ROLE_SAMPLES, samples);
	if (plan->is_timer && !is_wide && !plan->has_readers && !options->has_stack_size &&
	    options->rate >= MIN_SHORT_COPY_RATE)
		plan_short_copies(plan, common, options->rate);
	if (is_wall)
		plan_waits(plan, common);
	return options->wakers ?
		       error_wrap(plan_wakings(host->tape, plan, common), "cannot record wakers") :
		       NULL;
}
