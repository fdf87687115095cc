/*
 * A source watches the targets and pushes what it sees to its lane of the queue.
 *
 * It is opened on the main thread, where it attaches and describes the targets. Then it runs on a
 * thread of its own. Time from before all sources are open is not recorded.
 */
#pragma once

#include "observation/queue.h"
#include "prof-record/host/targets.h"

/* A source advances its lane at least this often, for nothing is written until all have. */
#define SOURCE_TICK_MILLISECONDS 50

/* All of this outlives the source. */
struct source_setup {
	const struct record_options *options;
	const struct targets *targets;
	struct lane *lane;  /* the source's own; closed for it when it has run */
	bool is_first;	    /* and so the one that takes the samples */
	int64_t started_at; /* before a launched command is let go, however late run() begins */
};

struct observation_source {
	/* Observes until the descriptor `stop` is readable, or until no target is left. */
	struct error *(*run)(struct observation_source *source, int stop);
	/* Adds to the closing summary, with cli_notice(). */
	void (*summarize)(const struct observation_source *source, const struct totals *totals);
	void (*destroy)(struct observation_source *source);
	/* For the header. NULL if it takes no samples: no recording goes on for its sake. */
	const char *backend;
	struct account_rules rules; /* of a back end, but for those that follow from the options */
};

typedef struct error *source_opener(const struct source_setup *setup,
				    struct observation_source **result);

/* Has the kernel sample threads, and report their switches, mappings, forks and execs. */
source_opener perf_source_open;

/* Does the same work by polling /proc, and by halting the threads that run. */
source_opener ptrace_source_open;

/* Hears the labels and regions that targets set and, with --lang, the stacks of their scripts. */
source_opener channel_source_open;
