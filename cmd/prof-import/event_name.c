#include "event_name.h"

#include <inttypes.h>

#include "formats/perf_event_name.h"
#include "perf/event_names.h"

/* The kernel's generic events that have no unit of their own, so that named_events lacks them. */
static const struct named_event other_events[] = {
	{ "cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, NULL, 0 },
	{ "branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	  NULL, 0 },
	{ "bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, NULL, 0 },
	{ "stalled-cycles-frontend", NULL, PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, NULL, 0 },
	{ "stalled-cycles-backend", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
	  NULL, 0 },
	{ "ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, NULL, 0 },
	{ "alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS, NULL, 0 },
	{ "emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, NULL, 0 },
	{ "dummy", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, NULL, 0 },
	{ "bpf-output", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, NULL, 0 },
};

static const struct named_event *find_generic(uint32_t type, uint64_t config)
{
	for (size_t i = 0; i < COUNT_OF(other_events); i++)
		if (other_events[i].type == type && other_events[i].config == (uint32_t)config)
			return &other_events[i];
	return named_event_by_config(type, config);
}

char *event_name_from_attributes(const struct perf_event_attr *attributes)
{
	const struct named_event *generic = find_generic(attributes->type, attributes->config);
	const char *modifier = attributes->exclude_kernel ? ":u" :
			       attributes->exclude_user	  ? ":k" :
							    "";

	if (generic)
		return text_format("%s%s", generic->name, modifier);
	if (attributes->type == PERF_TYPE_RAW)
		return text_format("r%" PRIx64 "%s", (uint64_t)attributes->config, modifier);
	return text_format("type%" PRIu32 "/config=0x%" PRIx64 "/%s", attributes->type,
			   (uint64_t)attributes->config, *modifier ? modifier + 1 : "");
}

char *event_plain_name(const struct recorded_event *event)
{
	const struct named_event *known =
		named_event_by_config(event->attributes.type, event->attributes.config);
	struct cursor name = perf_event_base_name(text_over(known ? known->name : event->name));

	return text_format("%.*s", (int)cursor_left(&name), name.next);
}

bool event_is_called(const struct recorded_event *event, const char *name)
{
	const struct named_event *generic =
		find_generic(event->attributes.type, event->attributes.config);

	return perf_event_is_asked_for(text_over(event->name), name) ||
	       (generic && (!strcmp(name, generic->name) ||
			    (generic->alias && !strcmp(name, generic->alias))));
}

bool event_is_dummy(const struct recorded_event *event)
{
	return event->attributes.type == PERF_TYPE_SOFTWARE &&
	       event->attributes.config == PERF_COUNT_SW_DUMMY;
}

bool event_is_off_cpu(const struct recorded_event *event)
{
	return event->attributes.type == PERF_TYPE_SOFTWARE &&
	       event->attributes.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       text_has_prefix(event->name, "offcpu-time");
}
