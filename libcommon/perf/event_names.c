#include "perf/event_names.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/units.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

/* Faults come in bursts, which a rate would follow badly. A prime period keeps out of step. */
enum { FAULT_PERIOD = 31 };

const struct named_event named_events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), UNIT_NANOSECONDS, 0 },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), UNIT_NANOSECONDS, 0 },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), UNIT_FAULTS, FAULT_PERIOD },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), UNIT_FAULTS, FAULT_PERIOD },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), UNIT_FAULTS, 1 },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), UNIT_SWITCHES, 1 },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), UNIT_EVENTS, 1 },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), UNIT_CYCLES, 0 },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), UNIT_INSTRUCTIONS, 0 },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), UNIT_MISSES, 0 },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), UNIT_MISSES, 0 },
	{ 0 },
};

const struct named_event *named_event_by_name(const char *name)
{
	for (const struct named_event *event = named_events; event->name; event++)
		if (!strcmp(event->name, name) || (event->alias && !strcmp(event->alias, name)))
			return event;
	return NULL;
}

const struct named_event *named_event_by_config(uint32_t type, uint64_t config)
{
	/* On a hybrid processor, the upper half says which kind of core counts the event. */
	if (type == PERF_TYPE_HARDWARE)
		config &= UINT32_MAX;
	for (const struct named_event *event = named_events; event->name; event++)
		if (event->type == type && event->config == config)
			return event;
	return NULL;
}
