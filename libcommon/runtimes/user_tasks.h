/*
 * Reads the tasks that a runtime schedules itself, goroutines and asyncio's, from outside. The
 * kernel knows nothing of them, so no event tells of their waits: a pass looks at them all, while
 * the program runs on.
 */
#pragma once

#include "runtimes/runtime.h"

enum {
	MAX_TASKS_A_PASS = 10000, /* of more, a pass that samples takes a random part */
	MAX_TASKS_A_PART = 2500,
	MAX_USER_TASKS = 1 << 24,
};

enum user_task_state { USER_TASK_WAITING, USER_TASK_READY, USER_TASK_RUNNING };

/* What it points to is valid only while it is being added. */
struct user_task {
	uint64_t wait; /* a hash that differs between tasks, and changes when the task has run */
	const char *name;
	enum user_task_state state;
	const char *reason;   /* for waiting, or NULL */
	bool is_proved;	      /* it stayed off-CPU while it was read */
	struct cursor labels; /* keys and values in turn, each with its NUL */

	/* Its stack is either native, or a script's. */
	const struct registers *registers;
	struct stack_copy stack;
	const struct runtime_stack *script;
};

struct user_task_pass {
	/* Whether an earlier pass has added this wait. If so it goes on, and is not read again. */
	bool (*renew)(struct user_task_pass *pass, uint64_t wait);
	void (*add)(struct user_task_pass *pass, const struct user_task *task);
	/* Every task is wanted, even those whose time is that of a thread or of another task. */
	bool wants_all;
	int64_t time; /* on CLOCK_MONOTONIC, or 0 */
	uint64_t random;
	int32_t inner_pid; /* what getpid() returns in the process */

	/* Set by user_task_pass_begin(). */
	size_t count;
	size_t stride; /* each task that is read stands for so many */
};

/* Of `count` tasks, a reader takes the one whose index this returns, and then each `stride`th. */
static inline size_t user_task_pass_begin(struct user_task_pass *pass, size_t count)
{
	pass->count = count;
	pass->stride = pass->wants_all || count <= MAX_TASKS_A_PASS ?
			       1 :
			       (count - 1) / MAX_TASKS_A_PART + 1;
	return pass->random % pass->stride;
}

/* The head of each reader's own structure. */
struct user_task_reader {
	const char *noun; /* what its tasks are called, in the plural */
	/* Finds none as long as the program has not started its scheduler. */
	void (*read)(struct user_task_reader *reader, struct user_task_pass *pass);
	void (*destroy)(struct user_task_reader *reader);
	/* Whether a thread is idle if it waits below that link-time address. May be NULL. */
	bool (*is_scheduler)(struct user_task_reader *reader, uint64_t address);
};

/*
 * `source` and the image's file must outlive the reader. For a version that cannot be read, the
 * error is one line that names it.
 */
typedef struct error *user_task_opener(struct runtime_image *image, struct memory_source *source,
				       struct user_task_reader **result);

/* Of Go 1.19 and later, in an image for which elf_is_go() holds. */
user_task_opener goroutines_open;

/* Of CPython. */
user_task_opener asyncio_open;
