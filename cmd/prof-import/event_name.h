/* What a recorded event is called, by perf and by its users. */
#pragma once

#include "description.h"

/* A name as perf would make it up, for a recording that gives none. The caller frees it. */
char *event_name_from_attributes(const struct perf_event_attr *attributes);

/* The name without the core's kind and the modifiers, as "cycles" of "cpu_atom/cycles/u". */
char *event_plain_name(const struct recorded_event *event);

/* Whether `name` is the event's, with or without those, or is another name for it. */
bool event_is_called(const struct recorded_event *event, const char *name);

/* The event that perf opens only to hear of mappings and threads. */
bool event_is_dummy(const struct recorded_event *event);

/* The event of perf record --off-cpu, whose periods are the nanoseconds that threads waited. */
bool event_is_off_cpu(const struct recorded_event *event);
