/* The names that perf gives events, as "cycles:ppp", "cpu_atom/cycles/u" or "faults/period=9/". */
#pragma once

#include "formats/text.h"

/* "cycles", for any spelling of it and any kind of core. */
struct cursor perf_event_base_name(struct cursor event);

/* Whether the two are one event, or differ only in the kind of core that counts it. */
bool perf_events_are_alike(struct cursor first, struct cursor second);

/*
 * Whether the event is what --event asked for: by its whole name, or without its modifiers. A name
 * without a PMU stands for all kinds of core.
 */
bool perf_event_is_asked_for(struct cursor event, const char *asked);
