/* What the kernel is asked for: the event that the options name, and those that go with it. */
#pragma once

#include "perf/record.h"
#include "prof-record/options.h"

/* Past this many context switches a second, only one in SWITCH_STRIDE has its stack taken. */
enum { MAX_SWITCH_STACK_RATE = 20000, SWITCH_STRIDE = 31 };

#define PRIVILEGE_REMEDY "Record as root, or give the recorder CAP_PERFMON."

enum event_role {
	ROLE_SAMPLES,	    /* also reports switches */
	ROLE_SIDEBAND,	    /* mappings, names, forks and exits */
	ROLE_EVERY_SWITCH,  /* the stack of each wait, in wall mode with privileges */
	ROLE_SOME_SWITCHES, /* one in SWITCH_STRIDE, for while that is off */
	ROLE_WAKINGS,	    /* for --wakers */
	ROLE_SWITCH_NEWS,   /* wakes the source at each switch, as the sample ring cannot */
	ROLE_SHORT_SAMPLES, /* takes turns with the first; see copy_size.h */
	ROLE_SWITCHES,	    /* reports switches, while those two take turns */
	ROLE_COUNT,
	ROLE_NONE = ROLE_COUNT,
};

static inline bool role_takes_samples(enum event_role role)
{
	return role == ROLE_SAMPLES || role == ROLE_SHORT_SAMPLES;
}

struct perf_plan {
	struct perf_event_attr attributes[ROLE_COUNT];
	bool has_role[ROLE_COUNT];
	struct perf_layout layout; /* of all of them */
	size_t sample_size;	   /* the most that one takes of a ring */
	bool is_wide;		   /* events are opened on CPUs, and not on threads */
	bool counts_time;
	bool is_synchronous; /* the thread causes the event by entering the kernel */
	bool has_readers;    /* see reader.h */
	bool reads_waits;    /* the stacks of blocked threads must be read from /proc */
	bool is_timer;	     /* samples are charged against switches, and have no weight */
	size_t woken_offset; /* of the thread's id in a record of sched_waking */
};

/*
 * Finds out what the kernel permits, by trying it on the recorder itself. `has_go` is whether the
 * targets include Go, whose stacks need readers.
 */
MUST_CHECK struct error *perf_plan_make(struct host *host, const struct record_options *options,
					bool has_go, struct perf_plan *plan);

/* perf_event_open(2). On a hybrid processor it takes the counter that `cpu` has. */
int perf_event_open_on(const struct perf_event_attr *attributes, int32_t target, int cpu,
		       unsigned long flags);
