/* What the files of the reader of asyncio's tasks share. */
#pragma once

#include "runtimes/python/objects.h"
#include "runtimes/read_log.h"
#include "runtimes/user_tasks.h"

enum { MAX_AWAITS = 1024, MAX_TASK_ANCESTORS = 256 };

/* The kinds of object that matter here. A function is told by its name. */
enum object_kind {
	KIND_OTHER = 1,
	KIND_TASK,
	KIND_FUTURE,
	KIND_COROUTINE, /* or a generator, which is laid out alike */
	KIND_WRAPPER,	/* its first member is what it steps through */
	KIND_FUNCTION,
	KIND_METHOD,
	KIND_BUILTIN,
	KIND_WAKEUP, /* of 3.9; later it is a builtin whose object is the task */
	KIND_PARTIAL,
	KIND_QUEUE,
	KIND_TIMER,
	KIND_INTEGER,
	KIND_NONE,
	KIND_RELAY,	  /* a callback that completes a future of its closure or its arguments */
	KIND_QUEUE_RELAY, /* a method that puts the task into the queue `_done` */
	KIND_GROUP_RELAY, /* the one of a TaskGroup */
	KIND_SLEEP,
};

/* A task is a future, and has more. */
enum future_field {
	FUTURE_LOOP,
	FUTURE_FIRST_CALLBACK,
	FUTURE_CALLBACKS,
	TASK_WAITER,
	TASK_COROUTINE,
	TASK_NAME,
};

/* A task, as of the last survey. */
struct asyncio_task {
	uint64_t address;
	uint64_t waiter; /* the future that it has awaited, or 0 */
	bool is_woken;	 /* it has none, or that is done */
	bool awaits_task;
	struct asyncio_task *parent; /* or NULL */
	/* If the parent only holds its TaskGroup, and waits elsewhere: in how many frames. Or 0. */
	size_t owner_depth;
	uint64_t mark; /* a hash of its frames and its waiter; 0 until it is needed */
};

struct asyncio {
	struct user_task_reader reader;
	struct python *python; /* its own, so that a pass keeps no sample from being read */
	struct target_memory memory;
	struct table kinds; /* by the address of a type, or of a function's name */

	/* Found when asyncio has been imported. */
	uint64_t module_count; /* at the last search */
	uint64_t task_fields;  /* the offset of a task's own; 0 until then */
	uint64_t weak_set;
	uint64_t python_task; /* the classes written in Python, which nest_asyncio puts to use */
	uint64_t python_future;
	uint64_t task_node; /* from 3.14: the offset of a task's node, and of a thread's list */
	uint64_t thread_list;

	struct table running_loops;
	LIST_OF(struct asyncio_task) tasks;
	struct table by_waiter;	  /* those whose futures are pending */
	struct table by_address;  /* empty until a TaskGroup needs it */
	struct dictionary groups; /* the address of a TaskGroup -> the edge of its tasks */

	struct read_log log;
	struct runtime_stack stack;
};

enum chain_state { CHAIN_ENDED, CHAIN_EXECUTING, CHAIN_SUSPENDED, CHAIN_OPAQUE };

/* The frames of a task's coroutine, and of those that it awaits in turn. */
struct await_chain {
	enum chain_state state; /* it is opaque if the coroutine is compiled, as by Cython */
	size_t count;		/* one that executes shows only its first */
	uint64_t frames[MAX_AWAITS];
};

/* The object that a future or a task has there, or 0. */
uint64_t asyncio_field(struct asyncio *asyncio, uint64_t future, enum future_field field);

/* Of any object, or of 0. */
enum object_kind asyncio_kind_of(struct asyncio *asyncio, uint64_t object);

/* Of a function, by its name. */
enum object_kind asyncio_kind_of_callback(struct asyncio *asyncio, uint64_t function);

/* Makes `tasks` those of the main interpreter's running loops, each with only its address. */
void asyncio_list_tasks(struct asyncio *asyncio, int32_t inner_pid);

/* Fills in the rest of `tasks`. */
void asyncio_survey_tasks(struct asyncio *asyncio);
void asyncio_forget_survey(struct asyncio *asyncio);

/* Repeats the survey's reads of one task, for the memory's log. Returns whether they agree. */
bool asyncio_check_survey(struct asyncio *asyncio, const struct asyncio_task *task);

void asyncio_read_chain(struct asyncio *asyncio, uint64_t task, struct await_chain *chain);

/* Whether a suspended frame has the object in a variable, or is in its `with`. */
bool asyncio_frame_holds(struct asyncio *asyncio, uint64_t frame, uint64_t object);

/* When a suspended frame of sleep() is due to end, on CLOCK_MONOTONIC. 0 for any other. */
int64_t asyncio_end_of_sleep(struct asyncio *asyncio, uint64_t frame);
