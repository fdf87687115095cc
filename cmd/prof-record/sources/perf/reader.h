/*
 * Reads a thread at the instant of its sample, without tracing it.
 *
 * A reader is pinned to a CPU, and sleeps on that CPU's ring. A sample wakes it, so it preempts the
 * thread at the sampled instruction, and reads an interpreter's frames or the rest of a deep stack.
 * Whether the thread really stayed off-CPU is for preemption.c to prove, from the switch records.
 */
#pragma once

#include "perf/ring.h"
#include "process/capture.h"
#include "prof-record/sources/source.h"

/* What a reader has read of a thread. */
struct snapshot {
	int64_t record_time; /* of the sample that it is for, or with CAUSE_KERNEL of the switch */
	int64_t began;
	struct observation *observation; /* a SAMPLE, dated when the reading had ended */
	bool is_by_real_time;		 /* see cpu_thread.is_real_time */
};

struct snapshot_list {
	struct snapshot *items;
	size_t count;
	size_t capacity;
};

/* Frees the first `count`, and moves the rest up. */
void snapshot_list_drop(struct snapshot_list *list, size_t count);

/* What all readers share. */
struct reader_setup {
	struct task_table *tasks;
	int64_t ring_time;    /* see perf_source.ring_time */
	bool reads_all;	      /* not interpreters alone */
	int64_t timer_period; /* if that timer gives no sample in the kernel; else 0 */
	int has_work;	      /* an eventfd that is readable while an interpreter is recorded */
	int ring_is_filling;  /* an eventfd by which readers ask for a step */
};

/* Set the first two fields, and zero the rest. */
struct cpu_reader {
	const struct reader_setup *setup;
	struct perf_ring *ring;

	pthread_mutex_t lock; /* over the next two */
	uint64_t served;      /* the position up to which it is done with the ring's samples */
	struct snapshot_list fresh;

	/* The rest is for its own thread. */
	struct cpu_thread thread;
	struct capture capture;
	struct buffer joined;
	struct perf_sample sample;
	struct perf_record last_switch;
	int64_t stepped_at;
	int64_t timer_counted_at; /* while a target has the CPU; else 0 */
	int64_t timer_elapsed;	  /* since the timer last went off, up to then */
	int32_t script_pid;	  /* of the last sample, if that was of a script */
	int32_t script_tid;
	bool preempts_at_once; /* as it did for the last sample */
	bool awaits_timer;     /* its own timer was set to go off with the sampling one */
};

void cpu_reader_deinit(struct cpu_reader *reader);

/* Whether readers wake for each sample at present. */
bool readers_have_work(const struct reader_setup *setup);

struct wakeup cpu_reader_step(struct cpu_reader *reader, struct cpu_thread thread);

/* For another thread: moves the new snapshots to the end of `list`, and returns `served`. */
uint64_t cpu_reader_collect(struct cpu_reader *reader, struct snapshot_list *list);
