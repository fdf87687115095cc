/* One sample for each thread of a process. The process model unwinds them, as in a recording. */
#pragma once

#include "base/output.h"
#include "process/capture.h"
#include "process/model.h"
#include "runtimes/lock_wait.h"

struct dumped_thread {
	int32_t tid;
	int32_t inner_tid;	  /* in its own pid namespace, as locks and runtimes know it */
	struct sample sample;	  /* has no `thread` until it has been taken */
	struct buffer name;	  /* that its runtime gives it, or empty */
	struct label state_label; /* "task_state" or "signal"; or zeroed */

	struct lock_wait wait; /* zeroed unless it waits for a lock */
	unsigned deadlock;     /* the number of the cycle that it is in, or 0 */
};

struct thread_list {
	struct dumped_thread **items;
	size_t count;
	size_t capacity;
};

struct dump_options {
	uint64_t pid;
	bool native;
	bool tasks;
	bool keep_secrets;
	const char *sysroot; /* or NULL */
};

/* Set `options`, and zero the rest. It must not move. */
struct dump {
	struct dump_options options;
	struct host *host;
	struct header header;
	bool is_partial;
	struct process_info info;
	struct thread_list threads;
	LIST_OF(struct sample) user_tasks; /* goroutines and asyncio tasks */
	struct table by_tid;
	struct table by_inner_tid;
	unsigned deadlocks;

	int32_t pid;
	struct process_model *model;
	struct process *process;
	struct model_output input;
	struct queue *mappings; /* on their way from the process's maps to the model */
	struct capture capture;
	struct catalog catalog;
};

void thread_list_deinit(struct thread_list *list);
void dump_deinit(struct dump *dump);

/* `host` must outlive the dump. `backend` is for the header. */
void dump_begin(struct dump *dump, struct host *host, int32_t pid, const char *backend);

/* Reads the maps and the command, through a thread that is alive. `comm` is the process's name. */
void dump_describe_process(struct dump *dump, int32_t tid, const char *comm);

/* All threads are added before any is read. */
struct dumped_thread *dump_add_thread(struct dump *dump, int32_t tid, int32_t inner_tid);

/* The model's own record of the thread, which has its name in the kernel. */
struct task *dump_task(const struct dump *dump, const struct dumped_thread *thread);

bool dump_read_schedstat(const struct dump *dump, const struct dumped_thread *thread,
			 struct schedstat *counters);

/* Unwinds a SAMPLE, which becomes that of its thread in place of any earlier one. */
void dump_take_sample(struct dump *dump, const struct observation *observation);

/* The same for a thread that has no stack to show. */
void dump_take_gap(struct dump *dump, const struct dumped_thread *thread, enum gap_cause gap,
		   enum thread_state state);

/* Asks the runtime for its own names of the threads. */
void dump_name_threads(struct dump *dump);

/* Writes the threads that have a sample, and the tasks. */
MUST_CHECK struct error *dump_write(struct dump *dump, struct sink *sink);
