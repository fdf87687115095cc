/* What the command line asks of the recorder. */
#pragma once

#include "base/cli.h"
#include "perf/event_names.h"
#include "process/model.h"
#include "prof-record/target/script_protocol.h"

enum record_mode { RECORD_CPU, RECORD_WALL };
enum record_backend { BACKEND_AUTO, BACKEND_PERF, BACKEND_PTRACE };
enum heap_event { HEAP_NONE, HEAP_ALLOCATED, HEAP_AT_END, HEAP_AT_PEAK };

struct record_options {
	struct text_list pids; /* each a list with commas */
	struct text_list names;
	const char *cgroup; /* or NULL */
	bool all;
	bool wakers;
	bool tasks;
	bool deep;
	bool native;
	bool regions_only;
	bool keep_secrets;
	bool has_stack_size; /* it was given, and so must not shrink */
	uint64_t stack_size;
	const char *event;
	const struct named_event *named_event; /* NULL for a tracepoint */
	uint64_t rate;			       /* 0 if it follows from the period and the event */
	const char *given_period;	       /* or NULL; one that was given must not grow */
	uint64_t period;		       /* in the event's unit; 0 if it follows the rate */
	int64_t duration;		       /* 0 for no limit */
	uint64_t max_samples;		       /* 0 for no limit */
	enum heap_event heap;
	enum record_mode mode;
	enum record_backend backend;
	enum unwind_method unwind;
	enum sampled_language sampler; /* used if the command is launched, or has loaded it */
	const char *language;	       /* a word of --lang, or NULL */
	struct text_list labels;       /* each KEY=VALUE */
	const char *trigger;	       /* a folder, or NULL */
	int64_t rotation;	       /* how long each file is; 0 for one file */
	uint64_t keep;		       /* how many files; 0 for all */
	const char *tape;	       /* a file to write, or NULL */
	const char *replay;	       /* one to play in place of this machine, or NULL */
	char **command;		       /* to launch, or NULL */
	char invitation[32];	       /* see channel/invitation.h */
};

/* Exits after --help, --version or bad usage. The options last until cli_finish(). */
struct cli record_options_parse(int argc, char **argv, struct record_options *options);

/* Whether the event is a clock, so that weights are nanoseconds. */
bool record_counts_time(const struct record_options *options);

/* Whether events are opened on CPUs, for all that runs there, and not on threads. */
static inline bool record_is_machine_wide(const struct record_options *options)
{
	return options->all || options->cgroup;
}

/* Whether the stacks are sure to come from a sampler inside the target. */
static inline bool record_uses_sampler(const struct record_options *options)
{
	return options->sampler && options->command;
}
