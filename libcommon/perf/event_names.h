/* The events that the kernel has on every processor, by the names that perf(1) gives them. */
#pragma once

#include <stdint.h>

struct named_event {
	const char *name; /* NULL ends the table */
	const char *alias;
	uint32_t type;	 /* PERF_TYPE_ */
	uint64_t config; /* PERF_COUNT_ */
	const char *unit;
	uint64_t period; /* that suits it; 0 if it is best sampled at a rate */
};

extern const struct named_event named_events[];

/* Both give NULL for any other event. */
const struct named_event *named_event_by_name(const char *name);
const struct named_event *named_event_by_config(uint32_t type, uint64_t config);
