/*
 * The threads and processes of the targets. A table with only `host` set is empty. It belongs to
 * the model's thread, which sources share. Other threads reach it by task_table_claim() alone.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "host/proc_maps.h"
#include "process/account.h"
#include "process/address_space.h"
#include "process/jit.h"
#include "process/labels.h"
#include "process/polled.h"
#include "process/process_runtime.h"
#include "process/stack_problems.h"

struct process {
	struct host *host;
	int32_t pid;
	struct task *tasks; /* the first of a list */
	size_t live_tasks;
	struct address_space space;
	struct jit_names *jit; /* see task_jit_names() */
	struct cpu_clock clock;
	struct polled_process polled;
	struct user_tasks *user_tasks; /* NULL until a pass has looked for them */
	int64_t described_at;	       /* when /proc was last read to replace lost records */

	pthread_mutex_t lock; /* over the next four, and `inner_tid` and `script_sp` */
	struct process_runtime runtime;
	struct proc_maps maps;
	uint64_t program_serial; /* tells each program of each process from all others */
	bool has_own_pid_namespace;

	/* For its record in the stream. */
	struct process_details details;
	char *program;	   /* the path of its executable, or NULL */
	int descriptor;	   /* see host.open_process; or -1 */
	int64_t ended_at;  /* when its last thread ended; or 0 */
	int64_t title_due; /* when to read its command again; 0 if that is final */
	bool is_announced;
};

struct frame_list {
	const struct frame **items;
	size_t count;
	size_t capacity;
};

/* Where a thread was at its last sample. */
struct task_stack {
	struct frame_list frames; /* root first */
	unsigned flags;		  /* as in struct sample */
	uint64_t sp;		  /* or 0 */
	const char *syscall;
	struct stack_flaws flaws;
};

struct task {
	int32_t tid;
	int32_t inner_tid;  /* in its own pid namespace; 0 until that is needed */
	uint64_t script_sp; /* of its last sample, if a runtime had frames in that; else 0 */
	struct process *process;
	struct task *next;  /* in its process */
	struct task **link; /* the pointer to it in that list */
	char comm[64];
	const struct thread *thread; /* NULL until a sample needs it, and after a renaming */
	bool has_ended;
	bool is_listed_as_blocked;
	int64_t known_at; /* when it ended, or else when it was last known to exist */
	uint32_t origin;  /* the highest observation.origin so far */
	uint64_t cgroup;
	char *waker;		  /* of its present wait, or NULL */
	struct label_log *labels; /* see labels.h */
	struct task_stack stack;
	uint64_t idle_sp; /* its sp when its event loop was last found idle; or 0 */
	struct polled_task polled;
	struct account account;
};

struct task_table {
	struct host *host;
	pthread_mutex_t lock;	    /* to change the next two; other threads need it to read them */
	struct table tasks;	    /* by tid */
	struct table processes;	    /* by pid */
	uint64_t programs;	    /* how many serials have been given out */
	atomic_size_t interpreters; /* how many processes need their threads to stay off-CPU */
};

/* The names of the code that the task's process generates, as of `time` at least. */
struct jit_names *task_jit_names(const struct task *task, int64_t time);

/* Replaces the frames by their copies in another catalog. */
void task_stack_carry_over(struct task_stack *stack, struct catalog *catalog);

void task_rename(struct task *task, const char *comm);

/* Forgets the process's mappings and program, as an exec does. */
void task_table_forget_code(struct task_table *table, struct process *process);

/* Opens the runtime of the task's process, if that has mapped one since the last call. */
void task_table_find_runtime(struct task_table *table, const struct task *task,
			     const char *language);

void task_table_deinit(struct task_table *table);

/* These give NULL for what is not known. */
struct task *task_table_find(const struct task_table *table, int32_t tid);
struct process *task_table_find_process(const struct task_table *table, int32_t pid);

/*
 * For any thread: locks a process, and sets `task` if that is known too. It waits only for a
 * moment, and without giving up its CPU. Returns NULL if the process is unknown, or stays locked.
 */
struct process *task_table_claim(struct task_table *table, int32_t pid, int32_t tid,
				 struct task **task);

/* Adds a task that is known to exist at `time`, and its process if new. The id must be free. */
struct task *task_table_add(struct task_table *table, int32_t pid, int32_t tid, int64_t time);

/* Destroys the task, and its process if that has no other. */
void task_table_remove(struct task_table *table, struct task *task);
