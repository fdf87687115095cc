/*
 * The kernel's side of the perf source: rings for each CPU, and the events that write to them.
 * Either each thread has events on each CPU, which new threads and processes inherit, or each CPU
 * has events for all that runs on it.
 */
#pragma once

#include "base/table.h"
#include "host/procfs.h"
#include "perf/ring.h"
#include "prof-record/sources/perf/attributes.h"

/*
 * Sideband records have a ring of their own, so that they can wake the source while samples do not.
 * The stacks of switches and wakings have another, so that a flood loses only them.
 */
enum ring_kind { SAMPLE_RING, SIDEBAND_RING, WAIT_RING, RING_KINDS };

struct perf_cpu {
	int number;
	struct perf_ring rings[RING_KINDS];
	struct id_list events[ROLE_COUNT]; /* descriptors */
	uint64_t generation;		   /* see cpus_generation() */
	struct perf_record throttle;	   /* the last record of that, without its body */
};

struct perf_events {
	struct host *host;
	struct perf_plan plan;
	struct perf_cpu *cpus;
	size_t cpu_count;
	enum ring_kind sideband_ring;	/* SAMPLE_RING where little memory may be locked */
	bool wakes_at_once[RING_KINDS]; /* for any record, and not when a third of it is full */
	int64_t ring_time; /* how long the samples take to fill their ring, at the least */
	bool was_shrunk;   /* for want of locked memory */
	bool is_wide;
	int cgroup;	     /* a descriptor, or -1 */
	struct table by_id;  /* of an event: its role, and above 8 bits its origin */
	uint32_t origins;    /* how many threads have been added */
	size_t ended_events; /* the first so many are known to have no thread left */
};

struct event_identity {
	enum event_role role;
	uint32_t origin; /* see observation.origin */
};

static inline struct event_identity perf_events_identify(const struct perf_events *events,
							 uint64_t id)
{
	uint64_t both = table_get_number(&events->by_id, id);

	return (struct event_identity){ both & UINT8_MAX, (uint32_t)(both >> 8) };
}

/*
 * Maps the rings. If `held`, events will start at their thread's next exec. The error's code is
 * ENOMEM if too little memory may be locked. Call perf_events_deinit() even after an error.
 */
MUST_CHECK struct error *perf_events_init(struct perf_events *events, struct host *host,
					  const struct perf_plan *plan,
					  const struct record_options *options, bool held);
void perf_events_deinit(struct perf_events *events);

/* Starts to sample a thread. The error's code is ESRCH if it has ended. */
MUST_CHECK struct error *perf_events_add_thread(struct perf_events *events, int32_t tid);

/* For a whole machine: starts to sample each CPU that has come online. */
MUST_CHECK struct error *perf_events_add_cpus(struct perf_events *events);

/* Turns the events of one role on or off, in all the threads that have inherited them too. */
void perf_events_enable(const struct perf_events *events, enum event_role role, bool enables);

/* Turns one role off and another on, thread by thread, so that none is long without either. */
void perf_events_swap(const struct perf_events *events, enum event_role old, enum event_role next);

/* How often the sampled event has happened so far, by the kernel's count. */
int64_t perf_events_read_total(const struct perf_events *events);

/* Whether every thread has ended, those that inherited their events too. */
bool perf_events_have_ended(struct perf_events *events);

/* How much of a ring one sample takes, at most. */
size_t perf_events_sample_size(const struct perf_events *events);
