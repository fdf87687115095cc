/*
 * A source watches the targets, and turns what it sees into observations.
 *
 * It is a step function. It has no thread and never waits: it says when its next step is due, and
 * the driver calls it then. All that it learns comes through the host, or is put on the host's
 * tape.
 */
#pragma once

#include "observation/queue.h"
#include "prof-record/host/targets.h"

/* All of this outlives the source. */
struct source_setup {
	const struct record_options *options;
	const struct targets *targets;
	struct host *host; /* may have a tape */
	struct queue *queue;
};

/* The next step is due when the descriptor is readable, or at the deadline. */
struct wakeup {
	int descriptor;	  /* or -1 */
	int64_t deadline; /* or INT64_MAX */
	int64_t slack;	  /* how much later it may come, to share another timer's interrupt */
};

static inline struct wakeup wakeup_on(int descriptor, int64_t deadline)
{
	return (struct wakeup){ descriptor, deadline, 0 };
}

/* What the driver tells the thread that it has started for a CPU. */
struct cpu_thread {
	size_t index; /* into the source's `reader_cpus` */
	bool is_pinned;
	bool is_real_time; /* so it preempts an ordinary thread whenever it wakes */
};

struct observation_source {
	/* Pushes or prepares to lend what has happened up to `now`, and sets the fields below. */
	struct error *(*step)(struct observation_source *source, int64_t now);
	/* Adds to the closing summary, with cli_notice(). */
	void (*summarize)(const struct observation_source *source, const struct totals *totals);
	void (*destroy)(struct observation_source *source);

	/* The next five may be NULL. */

	/* The model comes only now, since it depends on the `rules`. It outlives the steps. */
	void (*start)(struct observation_source *source, struct process_model *model);
	/*
	 * For a back end whose observations are in time order already: the next one up to
	 * `horizon`, in place, or NULL. It is valid until the next call.
	 */
	const struct observation *(*lend)(struct observation_source *source, int64_t horizon);
	/* Ends a step, when the model has had all up to the horizon. */
	void (*follow_up)(struct observation_source *source);
	/*
	 * Is called on another thread while the model's takes long, and must not touch the model.
	 * It moves to the queue whatever would otherwise be overwritten.
	 */
	void (*drain)(struct observation_source *source, int64_t now);
	/* The step of a thread that is pinned to a CPU. It runs beside all of the above. */
	struct wakeup (*read_cpu)(struct observation_source *source, struct cpu_thread thread);

	/* Its name in the stream's header; NULL if it takes no samples. */
	const char *backend;
	struct account_rules rules; /* of a back end, but for those that follow from the options */
	struct id_list reader_cpus;
	int64_t drain_interval; /* of a back end: how often its drain is needed; or 0 */

	pthread_mutex_t lock; /* the driver holds it during a step, and during drain() */
	bool is_stopping;     /* set by the driver, which then takes steps until it has ended */
	bool needs_backend;   /* of samplers: a script has none, and must be read from outside */
	bool has_ended;	      /* it has seen all that it ever will */
	int64_t horizon;      /* nothing earlier will follow */
	struct wakeup wakeup;
};

/* Attaches to the targets. Time from before all sources are open is not recorded. */
typedef struct error *source_opener(const struct source_setup *setup,
				    struct observation_source **result);

/* Has the kernel sample threads, and report their switches, mappings, forks and execs. */
source_opener perf_source_open;

/* Does the same work by polling /proc, and by halting the threads that run. */
source_opener ptrace_source_open;

/* Hears the allocations and frees that the heap library samples inside the targets. */
source_opener heap_source_open;

/* Opens whichever of those three the options call for, and the machine permits. */
source_opener backend_open;

/* Whether a launched command will be traced, and Yama lets only an ancestor do that. */
bool backend_needs_ancestor(const struct record_options *options);

/* Hears the labels and regions that targets set and, with --lang, the stacks of their scripts. */
source_opener channel_source_open;
