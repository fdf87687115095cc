/*
 * Finds the tasks. They are in a WeakSet, but from 3.14 those written in C are in a list that each
 * thread has. Only those of a running loop count: a fork's child has dead copies of its parent's.
 */
#include "runtimes/python/asyncio.h"

enum { SET_ENTRY_SIZE = 2 * WORD, MAX_SET_SIZE = 64 << 20 };

/* A node of a circular list has the next, and then the previous. */
enum { NODE_PREVIOUS = WORD, NODE_SIZE = 2 * WORD, MAX_BROKEN_LINKS = 64 };

/* The head of a thread's list lies within so many bytes of the start of its state. */
enum { MAX_LIST_OFFSET = 2048 };

/* Of _asyncio's RunningLoopHolder, up to 3.11. */
enum { HOLDER_LOOP = PYTHON_HEAD_SIZE, HOLDER_PID = PYTHON_HEAD_SIZE + WORD };

/* Searches the modules whenever their number has changed. Returns whether asyncio is among them. */
static bool find_asyncio(struct asyncio *asyncio, uint64_t interpreter)
{
	struct python *python = asyncio->python;
	const struct python_layout *layout = &python->layout;
	uint64_t modules =
		target_u64(&asyncio->memory, interpreter + layout->offsets.interpreter_modules);
	uint64_t count = python_dict_items(python, modules).left;

	if (count == asyncio->module_count)
		return false;
	asyncio->module_count = count;

	uint64_t task = python_module_variable(python, interpreter, "_asyncio", "Task");

	if (!task)
		return false;

	uint64_t tasks =
		python_module_variable(python, interpreter, "asyncio.tasks",
				       layout->minor <= 11 ? "_all_tasks" : "_scheduled_tasks");

	asyncio->weak_set = tasks ? python_attribute(python, tasks, "data") : 0;
	if (!asyncio->weak_set)
		return false;
	asyncio->python_task =
		python_module_variable(python, interpreter, "asyncio.tasks", "_PyTask");
	asyncio->python_future = python_member(python, asyncio->python_task, layout->type_base);

	/* From 3.13 a word of flags comes first. The node is last, but for a thread's id. */
	uint64_t future = python_member(python, task, layout->type_base);

	asyncio->task_fields = python_member(python, future, layout->type_basic_size) +
			       (layout->minor >= 13 ? WORD : 0);
	asyncio->task_node = python_member(python, task, layout->type_basic_size) - NODE_SIZE -
			     (layout->is_free_threaded ? WORD : 0);
	return true;
}

static bool is_task(struct asyncio *asyncio, uint64_t object)
{
	return asyncio_kind_of(asyncio, object) == KIND_TASK;
}

static void add_task(struct asyncio *asyncio, uint64_t address)
{
	*PUSH(&asyncio->tasks) = (struct asyncio_task){ .address = address };
}

/* An entry is a weak reference and its hash, which is -1 once it has been removed. */
static void list_weak_set(struct asyncio *asyncio)
{
	struct python *python = asyncio->python;
	uint64_t mask = python_member(python, asyncio->weak_set, python->layout.set_mask);
	SCOPED(buffer) table = { 0 };

	target_append(&asyncio->memory,
		      python_member(python, asyncio->weak_set, python->layout.set_table),
		      (mask + 1) * SET_ENTRY_SIZE, MAX_SET_SIZE, &table);
	for (struct cursor entries = cursor_over(table.bytes, table.size); cursor_left(&entries);) {
		uint64_t reference = cursor_u64(&entries);

		if (cursor_u64(&entries) == UINT64_MAX || !reference)
			continue;
		uint64_t task = python_member(python, reference, PYTHON_HEAD_SIZE);

		if (is_task(asyncio, task))
			add_task(asyncio, task);
	}
}

/* The node after `node`, if that links back to it; or 0. */
static uint64_t follow_link(struct asyncio *asyncio, uint64_t node)
{
	uint64_t next = target_u64(&asyncio->memory, node);

	return next && target_u64(&asyncio->memory, next + NODE_PREVIOUS) == node ? next : 0;
}

/* If a task has come or gone during the walk, the walk goes back by one and reads afresh. */
static void list_nodes(struct asyncio *asyncio, uint64_t head)
{
	size_t first = asyncio->tasks.count;

	for (size_t broken = 0;
	     broken < MAX_BROKEN_LINKS && asyncio->tasks.count < MAX_USER_TASKS;) {
		size_t count = asyncio->tasks.count;
		uint64_t next = follow_link(
			asyncio, count > first ? asyncio->tasks.items[count - 1].address +
							 asyncio->task_node :
						 head);

		if (next == head)
			return;
		if (next && is_task(asyncio, next - asyncio->task_node)) {
			add_task(asyncio, next - asyncio->task_node);
			continue;
		}
		broken++;
		asyncio->tasks.count -= count > first;
		target_memory_forget(&asyncio->memory);
	}
}

/* The offset changes between patch releases. It is the first list in a thread's state. */
static void find_thread_list(struct asyncio *asyncio, uint64_t thread)
{
	for (uint64_t at = WORD; !asyncio->thread_list && at < MAX_LIST_OFFSET; at += WORD) {
		uint64_t next = follow_link(asyncio, thread + at);

		if (next == thread + at || (next && is_task(asyncio, next - asyncio->task_node)))
			asyncio->thread_list = at;
	}
}

/* What asyncio.get_running_loop() would find in that thread. It may be 0, or None. */
static uint64_t find_running_loop(struct asyncio *asyncio, uint64_t thread, int32_t inner_pid)
{
	const struct python_layout *layout = &asyncio->python->layout;
	struct target_memory *memory = &asyncio->memory;

	/* Between it and the list lie the running task, and from 3.15 one more word. */
	if (layout->minor >= 14)
		return target_u64(memory, thread + asyncio->thread_list -
						  (layout->minor == 14 ? 2 * WORD : 3 * WORD));
	if (layout->minor == 13)
		return target_u64(memory, thread + layout->offsets.thread_size);

	uint64_t held = python_dict_get(asyncio->python,
					target_u64(memory, thread + layout->offsets.thread_dict),
					"__asyncio_running_event_loop__");

	if (!held || layout->minor == 12)
		return held;
	/* Before that a fork does not clear it, so it is held with the id of its process. */
	return target_u32(memory, held + HOLDER_PID) == (uint32_t)inner_pid ?
		       target_u64(memory, held + HOLDER_LOOP) :
		       0;
}

/* The pages are of different moments, so the list of threads may seem to be a circle. */
static void visit_threads(struct asyncio *asyncio, uint64_t interpreter, int32_t inner_pid)
{
	const struct python_layout *layout = &asyncio->python->layout;
	uint64_t thread =
		target_u64(&asyncio->memory, interpreter + layout->offsets.interpreter_threads);
	SCOPED(table) seen = { 0 };

	table_deinit(&asyncio->running_loops);
	while (thread && !table_get_number(&seen, thread) && seen.count < MAX_THREAD_STATES) {
		table_put_number(&seen, thread, true);
		if (layout->minor >= 14)
			find_thread_list(asyncio, thread);
		if (asyncio->thread_list)
			list_nodes(asyncio, thread + asyncio->thread_list);

		uint64_t loop = find_running_loop(asyncio, thread, inner_pid);

		if (loop)
			table_put_number(&asyncio->running_loops, loop, 1);
		thread = target_u64(&asyncio->memory, thread + layout->offsets.thread_next);
	}
}

void asyncio_list_tasks(struct asyncio *asyncio, int32_t inner_pid)
{
	uint64_t interpreters[MAX_INTERPRETERS];
	size_t count = python_list_interpreters(asyncio->python, interpreters);
	uint64_t interpreter = count ? interpreters[count - 1] : 0; /* the main one is the oldest */
	size_t kept = 0;

	asyncio->tasks.count = 0;
	if (!interpreter || (!asyncio->task_fields && !find_asyncio(asyncio, interpreter)))
		return;
	visit_threads(asyncio, interpreter, inner_pid);
	list_weak_set(asyncio);
	for (size_t i = 0; i < asyncio->tasks.count; i++) {
		struct asyncio_task task = asyncio->tasks.items[i];

		if (table_get_number(&asyncio->running_loops,
				     asyncio_field(asyncio, task.address, FUTURE_LOOP)))
			asyncio->tasks.items[kept++] = task;
	}
	asyncio->tasks.count = kept;
}
