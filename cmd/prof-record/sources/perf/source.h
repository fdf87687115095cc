/*
 * The source that takes samples and context switches from the kernel, by perf_event_open(2):
 *
 *     events.c, attach.c  open the events, which write to the rings of each CPU
 *     merge.c             reads all rings in time order
 *     records.c           turns each record into an observation
 *     preemption.c        adds to a sample what its CPU's reader has read
 */
#pragma once

#include "base/time_heap.h"
#include "prof-record/sources/perf/attributes.h"
#include "prof-record/sources/perf/copy_size.h"
#include "prof-record/sources/perf/reader.h"

/*
 * Sideband records have a ring of their own, so that they can wake the source while samples do not.
 * The stacks of switches and wakings have another, so that a flood loses only them.
 */
enum ring_kind { SAMPLE_RING, SIDEBAND_RING, WAIT_RING, RING_KINDS };

struct cpu_ring {
	struct perf_ring ring;
	struct perf_cpu *cpu;
	enum ring_kind kind;
	bool wakes_at_once;    /* for any record, and not only when a third of it is full */
	struct ring_scan scan; /* is at the ring's next record, if it has one */
	bool has_record;
	struct buffer joined;
};

struct perf_cpu {
	int number;
	struct cpu_ring rings[RING_KINDS];
	bool has_events;	     /* of its own, when a whole machine is recorded */
	uint64_t generation;	     /* see cpus_generation() */
	struct perf_record throttle; /* the last record of that, without its body */

	struct cpu_reader reader;
	struct snapshot_list snapshots; /* that have been taken from the reader, in time order */
	size_t passed;			/* the first so many are of no more use */
	uint64_t served;		/* up to where the reader had read its ring by then */
	int32_t real_time_tid;		/* that was found on this CPU, or 0 */
	int64_t policy_checked_at;
};

struct perf_event {
	int descriptor; /* or -1 */
	enum event_role role;
	uint32_t origin; /* see observation.origin */
	const struct perf_cpu *cpu;
};

/* Room for the observation that is made of one record. */
struct perf_observation {
	struct observation of_sample; /* points into the next, and into a ring */
	struct perf_sample sample;
	struct observation *allocated; /* any other */
};

struct perf_source {
	struct observation_source source;
	const struct source_setup *setup;
	struct host *host;
	struct process_model *model;
	struct perf_plan plan;
	bool is_held; /* the events start when the command is executed */
	int epoll;

	/* events.c and attach.c */
	struct perf_cpu *cpus;
	size_t cpu_count;
	LIST_OF(struct cpu_ring *) rings; /* those that are mapped */
	enum ring_kind sideband_ring;	  /* SAMPLE_RING where little memory may be locked */
	int64_t ring_time; /* how long the samples take to fill their ring, at the least */
	bool was_shrunk;   /* for want of locked memory */
	int cgroup;	   /* a descriptor, or -1 */
	LIST_OF(struct perf_event) events;
	struct table events_by_id; /* to their places in that list, counted from 1 */
	size_t ended_events;	   /* the first so many are known to have no thread left */
	struct table attached;	   /* the tids that were given events of their own */
	int64_t cpus_checked_at;

	/* merge.c */
	struct time_heap heap; /* the rings that have a record */
	int64_t refreshed_at;

	/* records.c */
	struct observation *lent; /* is of the heap's first record; or NULL */
	struct perf_observation for_lending;
	struct perf_observation for_copying;
	uint64_t last_period;
	bool was_throttled;

	/* preemption.c */
	struct reader_setup readers;
	bool readers_have_work; /* as they have been told */
	int64_t least_delay;	/* from a sample to its preemption, so far */
	struct buffer joined;	/* for looking ahead in a ring */

	/* source.c */
	struct copy_size copy_size;
	struct capture capture;
	int64_t read_blocked_at;
	int32_t refused_pid; /* whose blocked threads could not be read, or 0 */
	bool is_thinned;     /* only some switches have their stacks taken */
	bool was_thinned;
	int64_t window_start; /* over which the rate of switches is measured */
	uint64_t switches;    /* out of a CPU, since then */
};

/* The error's code is ENOMEM if too little memory may be locked. */
MUST_CHECK struct error *perf_map_rings(struct perf_source *perf);
void perf_unmap_rings(struct perf_source *perf);

/* Starts to sample a thread. The error's code is ESRCH if it has ended. */
MUST_CHECK struct error *perf_events_add_thread(struct perf_source *perf, int32_t tid);

/* For a whole machine: starts to sample each CPU that has come online. */
MUST_CHECK struct error *perf_events_add_cpus(struct perf_source *perf);

/*
 * Turns one role off and another on, in the threads that have inherited them too. It goes thread by
 * thread, so that none is long with neither. None ever has both, which would sample its time twice.
 * Either role may be ROLE_NONE.
 */
void perf_events_swap(const struct perf_source *perf, enum event_role off, enum event_role on);

/* Pushes the kernel's total of the event, against which the model finds what it has missed. */
void perf_events_push_counter(const struct perf_source *perf);

/* Whether every thread has ended, those that inherited their events too. */
bool perf_events_have_ended(struct perf_source *perf);

/* Opens the events, and keeps the rings emptied. The code EMFILE says that descriptors ran out. */
MUST_CHECK struct error *perf_attach(struct perf_source *perf);

/* Takes note of all that the kernel has written by `now`. */
void perf_merge_refresh(struct perf_source *perf, int64_t now);

/* Is done with the record of the heap's first ring, which the kernel may then overwrite. */
void perf_merge_consume(struct perf_source *perf);

/* A second scan of the ring, which will begin with its next record. One may be used at a time. */
struct ring_scan perf_merge_look_ahead(struct perf_source *perf, const struct cpu_ring *ring);

/* Tells the model that records are missing from `time` to `until`. */
void perf_push_loss(const struct perf_source *perf, enum loss_kind kind, int64_t time,
		    int64_t until);

/* Ends the last loan, and takes note of the snapshots and records that have come by `now`. */
void perf_records_refresh(struct perf_source *perf, int64_t now);

/* As observation_source.lend. */
const struct observation *perf_records_lend(struct observation_source *source, int64_t horizon);

/* Empties the rings into the queue, as far as that has room. A loan may still be in use. */
void perf_records_copy_out(struct perf_source *perf, int64_t now);

void perf_observation_clear(struct perf_observation *room);

/* Up to when samples have been read, or have waited long enough for that. At most `now`. */
int64_t preemption_horizon(struct perf_source *perf, int64_t now);

/* Frees the snapshots that were used, and tells the readers whether they have work. */
void preemption_end_step(struct perf_source *perf);

/* Adds to `sample`, which is that of the ring's record. What it adds lasts until the step ends. */
void preemption_complete(struct perf_source *perf, const struct cpu_ring *ring,
			 struct observed_sample *sample);

/* If the ring's record, a switch, ends a stay in the kernel that a reader has seen, pushes that. */
void preemption_push_kernel_sample(struct perf_source *perf, const struct cpu_ring *ring);
