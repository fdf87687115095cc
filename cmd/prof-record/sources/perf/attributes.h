/* What the kernel is asked for: the event that the options name, and those that go with it. */
#pragma once

#include "perf/record.h"
#include "prof-record/options.h"

/* Past this many context switches a second, only one in SWITCH_STRIDE has its stack taken. */
enum { MAX_SWITCH_STACK_RATE = 20000, SWITCH_STRIDE = 31 };

#define PRIVILEGE_REMEDY "Record as root, or give the recorder CAP_PERFMON."

enum event_role {
	ROLE_SAMPLES,	    /* also reports mappings, names, forks, exits and switches */
	ROLE_EVERY_SWITCH,  /* the stack of each wait, in wall mode with privileges */
	ROLE_SOME_SWITCHES, /* what remains when that is turned off */
	ROLE_WAKINGS,	    /* for --wakers */
	ROLE_COUNT,
};

struct perf_plan {
	struct perf_event_attr attributes[ROLE_COUNT];
	size_t role_count;	   /* the first so many are used */
	struct perf_layout layout; /* of all of them */
	bool is_timer;		   /* samples are charged against switches, and have no weight */
	size_t woken_offset;	   /* of the thread's id in a record of sched_waking */
};

/* Finds out what the kernel permits, by trying it on the recorder itself. */
MUST_CHECK struct error *perf_plan_make(const struct record_options *options,
					struct perf_plan *plan);

/* perf_event_open(2). On a hybrid processor it takes the counter that `cpu` has. */
int perf_event_open_on(const struct perf_event_attr *attributes, int32_t target, int cpu,
		       unsigned long flags);
