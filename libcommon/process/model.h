/*
 * The target's processes as they were at one moment: their threads, names, mappings and accounts
 * of time. Observations go in, in time order, and weighted samples come out. One thread uses it.
 */
#pragma once

#include "host/host.h"
#include "process/tasks.h"
#include "unwind/walk.h"

#define LABEL_LANGUAGE "lang"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container"

/* What these are given is valid only during the call. */
struct model_output {
	/* The sample's time is that of the observations. */
	void (*sample)(struct model_output *output, const struct sample *sample,
		       enum gap_cause gap);
	/* May be NULL. Comes before each program's first sample, and when a process is over. */
	void (*process)(struct model_output *output, const struct process_info *process);
};

/* What becomes of goroutines and asyncio tasks. */
enum user_task_mode {
	USER_TASKS_IGNORED,
	USER_TASKS_NOTICED, /* the summary says that they are not shown */
	USER_TASKS_SAMPLED,
	USER_TASKS_LISTED, /* a pass gives one sample for each */
};

struct process_model_options {
	enum user_task_mode user_tasks;
	enum unwind_method method;
	const char *language;  /* whose frames are shown, as --lang has it; or NULL */
	bool keeps_native;     /* the runtime's own frames are shown too */
	bool has_readers;      /* readers must know of a Go program before its first sample */
	bool regions_only;     /* samples outside the regions that threads mark are left out */
	bool has_releases;     /* the output will drop the samples of blocks that are freed */
	uint64_t recording_id; /* for each struct thread */
	int32_t held_pid;      /* a launched command, which starts at its exec; or 0 */
	struct account_rules rules;
	/* These must outlive the model. */
	const struct label_set *labels; /* for every sample; or NULL */
	struct host *host;
	struct model_output *output;
};

struct process_model;

struct process_model *process_model_create(const struct process_model_options *options);
void process_model_destroy(struct process_model *model);
DEFINE_AUTO(process_model);

/* Leaves out the time before `start` and after `end`. At first there are no such limits. */
void process_model_limit(struct process_model *model, int64_t start, int64_t end);

/*
 * The held command is let go at `time`. Neither it nor a process that is born later starts before
 * then, though a poll may date an exec or a fork too early, or miss the exec.
 */
void process_model_release(struct process_model *model, int64_t time);

/* Any observation may come twice, or be about a thread or a parent that was never introduced. */
void process_model_apply(struct process_model *model, const struct observation *observation);

/* Charges long waits and missed samples, given that all up to `time` has been applied. */
void process_model_advance(struct process_model *model, int64_t time);

/*
 * Makes a pass over goroutines and asyncio tasks, given that all up to `horizon` has been applied.
 * Returns when the next is due.
 */
int64_t process_model_read_user_tasks(struct process_model *model, int64_t horizon, int64_t now);

/* Charges the waits of those tasks up to the present. */
void process_model_charge_user_tasks(struct process_model *model);

/* Charges all that is left at the end of the recording, and writes the processes that ended. */
void process_model_close(struct process_model *model, int64_t time);

/* Repeats each process's record before its next sample, so that a new stream stands alone. */
void process_model_begin_stream(struct process_model *model);

/* Calls `read` for each process that wants a PROCESS_CLOCK. It must not call the model. */
void process_model_request_clocks(struct process_model *model,
				  void (*read)(void *context, int32_t pid), void *context);

/* The one table of threads and processes, in which sources keep their own state too. */
struct task_table *process_model_tasks(struct process_model *model);

/* In wall mode: the thread that has most lately begun a wait without a stack; or NULL. */
struct task *process_model_take_blocked(struct process_model *model);

/* The most bytes that the walk of a timer's sample has needed since the last call. */
size_t process_model_take_stack_use(struct process_model *model);

/* When the model needs the samples that are taken from `now` on, at the latest; or INT64_MAX. */
int64_t process_model_deadline(const struct process_model *model, int64_t now);

/* Leaves the task's last sample, of weight 1, out of the summary, since another will replace it. */
void process_model_withdraw(struct process_model *model, const struct task *task);

/*
 * Tells what the user should know about the stacks so far, such as the modules whose lack of call
 * frame information cut some, a line at a time and each with its remedy.
 */
void process_model_summarize(const struct process_model *model,
			     void (*notice)(const char *format, ...) PRINTF_LIKE(1));
