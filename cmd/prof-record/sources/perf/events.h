/*
 * The kernel's side of the perf source: rings for each CPU, and the events that write to them.
 * Either each thread has events on each CPU, which new threads and processes inherit, or each CPU
 * has events for all that runs on it.
 */
#pragma once

#include "base/table.h"
#include "host/procfs.h"
#include "prof-record/sources/perf/attributes.h"
#include "prof-record/sources/perf/ring.h"

/* The stacks of switches and wakings have a ring of their own, so that a flood loses only them. */
enum { MAIN_RING, WAIT_RING, MAX_RINGS };

struct perf_cpu {
	int number;
	struct perf_ring rings[MAX_RINGS];
	struct id_list events[ROLE_COUNT]; /* descriptors */
	uint64_t generation;		   /* see cpus_generation() */
};

struct perf_events {
	struct perf_plan plan;
	struct perf_cpu *cpus;
	size_t cpu_count;
	size_t ring_count; /* of each CPU */
	size_t ring_size;
	bool was_shrunk;      /* for want of locked memory */
	uint32_t waking_size; /* how many bytes in a ring wake the source; 0 for a third of it */
	bool is_wide;
	int cgroup;	     /* a descriptor, or -1 */
	struct table by_id;  /* of an event: its role, and above 8 bits its origin */
	uint32_t origins;    /* how many threads have been added */
	size_t ended_events; /* the first so many are known to have no thread left */
};

/*
 * Maps the rings. If `held`, events will start at their thread's next exec. The error's code is
 * ENOMEM if too little memory may be locked. Call perf_events_deinit() even after an error.
 */
MUST_CHECK struct error *perf_events_init(struct perf_events *events, const struct perf_plan *plan,
					  const struct record_options *options, bool held);
void perf_events_deinit(struct perf_events *events);

/* Starts to sample a thread. The error's code is ESRCH if it has ended. */
MUST_CHECK struct error *perf_events_add_thread(struct perf_events *events, int32_t tid);

/* For a whole machine: starts to sample each CPU that has come online. Drain the rings first. */
MUST_CHECK struct error *perf_events_add_cpus(struct perf_events *events);

/* Turns the events of one role on or off, in all the threads that have inherited them too. */
void perf_events_enable(const struct perf_events *events, enum event_role role, bool enables);

/* How often the sampled event has happened so far, by the kernel's count. */
int64_t perf_events_read_total(const struct perf_events *events);

/* Whether every thread has ended, those that inherited their events too. */
bool perf_events_have_ended(struct perf_events *events);

/* How much of a ring one sample takes, at most. */
size_t perf_events_sample_size(const struct perf_events *events);
