/*
 * The kernel's side of the perf source: a ring for each CPU, and an event for each thread on each
 * CPU. New threads and processes inherit the events of their parent, and write to the same rings.
 */
#pragma once

#include "prof-record/host/procfs.h"
#include "prof-record/options.h"
#include "prof-record/sources/perf/ring.h"

struct perf_cpu {
	int number;
	int ring_descriptor; /* is readable when the ring wants draining */
	struct perf_ring ring;
	struct id_list events; /* descriptors */
	size_t ended_events;   /* the first so many are known to have no thread left */
};

struct perf_events {
	struct perf_event_attr attributes;
	struct perf_cpu *cpus;
	size_t cpu_count;
	bool wakes_for_each_sample;
};

/* Says why perf events cannot be used at all, if so. */
MUST_CHECK struct error *perf_events_check(const struct record_options *options);

/*
 * Finds out what the kernel permits, and maps the rings. If `held`, events will start at their
 * thread's next exec. Call perf_events_deinit() even after an error.
 */
MUST_CHECK struct error *perf_events_init(struct perf_events *events,
					  const struct record_options *options, bool held);
void perf_events_deinit(struct perf_events *events);

/* Starts to sample a thread. The error's code is ESRCH if it has ended. */
MUST_CHECK struct error *perf_events_add_thread(struct perf_events *events, int32_t tid);

/* Whether the thread that was added last is on this CPU now. */
bool perf_cpu_runs_last_thread(const struct perf_cpu *cpu);

/* All the time that sampled threads have spent on this CPU, by the kernel's count. */
int64_t perf_cpu_read_time(const struct perf_cpu *cpu);

/* Whether every thread has ended, those that inherited their events too. */
bool perf_events_have_ended(struct perf_events *events);

/* How much of a ring one sample takes, at most. */
size_t perf_events_sample_size(const struct perf_events *events);
