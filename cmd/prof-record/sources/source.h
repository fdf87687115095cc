/*
 * A source watches the targets and pushes what it sees to its lane of the queue.
 *
 * It is opened on the main thread, where it attaches and describes the targets. Then it runs on a
 * thread of its own. Time from before all sources are open is not recorded.
 */
#pragma once

#include "process/queue.h"
#include "prof-record/host/targets.h"

/* A source advances its lane at least this often, for nothing is written until all have. */
#define SOURCE_TICK_MILLISECONDS 50

/* All of this outlives the source. */
struct source_setup {
	const struct record_options *options;
	const struct targets *targets;
	struct lane *lane; /* the source's own; closed for it when it has run */
};

struct observation_source {
	/* Observes until the descriptor `stop` is readable, or until no target is left. */
	struct error *(*run)(struct observation_source *source, int stop);
	/* Adds to the closing summary, with cli_notice(). May be NULL. */
	void (*summarize)(const struct observation_source *source);
	void (*destroy)(struct observation_source *source);
	/* For the header. NULL if it takes no samples, so that no recording goes on for its sake.
	 */
	const char *backend;
};

typedef struct error *source_opener(const struct source_setup *setup,
				    struct observation_source **result);

/* Samples threads while they are on a CPU, and follows their mappings, forks and execs. */
source_opener perf_source_open;

/* Adds the time that threads spend off the CPU to that, without stopping them. */
source_opener off_cpu_source_open;

/* Does the work of the first, and in wall mode of both, by halting the threads that run. */
source_opener ptrace_source_open;

/* Hears the labels and regions that targets set and, with --lang, the stacks of their scripts. */
source_opener channel_source_open;
