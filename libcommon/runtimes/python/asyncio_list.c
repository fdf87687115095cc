/* Finds the tasks: in a WeakSet up to 3.13, and from then on in a list that each thread has. */
#include "runtimes/python/asyncio.h"

enum { WORD = 8, SET_ENTRY_SIZE = 2 * WORD, MAX_SET_SIZE = 64 << 20 };

/* A node of a circular list has the next, and then the previous. */
enum { NODE_PREVIOUS = WORD, NODE_SIZE = 2 * WORD, MAX_BROKEN_LINKS = 64 };

/* The head of a thread's list lies within so many bytes of the start of its state. */
enum { MAX_LIST_OFFSET = 2048 };

/* The main one is the oldest, and so the last. */
static uint64_t find_main_interpreter(struct python *python)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t next =
		target_u64(python->runtime.memory, python->state + offsets->runtime_interpreters);
	uint64_t last = 0;

	for (size_t i = 0; next && i < MAX_INTERPRETERS; i++) {
		last = next;
		next = target_u64(python->runtime.memory, last + offsets->interpreter_next);
	}
	return last;
}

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

	if (task && layout->minor <= 13) {
		uint64_t tasks = python_module_variable(python, interpreter, "asyncio.tasks",
							layout->minor <= 11 ? "_all_tasks" :
									      "_scheduled_tasks");

		asyncio->weak_set = tasks ? python_attribute(python, tasks, "data") : 0;
	}
	if (!task || (layout->minor <= 13 && !asyncio->weak_set))
		return false;

	/* From 3.13 a word of flags comes first. The node is last, but for a thread's id. */
	uint64_t future = python_member(python, task, layout->objects.type_base);

	asyncio->task_fields = python_member(python, future, layout->objects.type_basic_size) +
			       (layout->minor >= 13 ? WORD : 0);
	asyncio->task_node = python_member(python, task, layout->objects.type_basic_size) -
			     NODE_SIZE - (layout->is_free_threaded ? WORD : 0);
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
	uint64_t mask = python_member(python, asyncio->weak_set, python->layout.objects.set_mask);
	SCOPED(buffer) table = { 0 };

	target_append(&asyncio->memory,
		      python_member(python, asyncio->weak_set, python->layout.objects.set_table),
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

/* Where a task has come or gone during the walk, that goes back by one task and reads afresh. */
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

/* The offset of the list changes between patch releases, and shows as soon as one has a task. */
static void list_threads(struct asyncio *asyncio, uint64_t interpreter)
{
	const struct python_offsets *offsets = &asyncio->python->layout.offsets;
	uint64_t thread = target_u64(&asyncio->memory, interpreter + offsets->interpreter_threads);

	for (size_t i = 0; thread && i < MAX_THREAD_STATES; i++) {
		for (uint64_t at = WORD; !asyncio->thread_list && at < MAX_LIST_OFFSET;
		     at += WORD) {
			uint64_t next = follow_link(asyncio, thread + at);

			if (next && is_task(asyncio, next - asyncio->task_node))
				asyncio->thread_list = at;
		}
		if (asyncio->thread_list)
			list_nodes(asyncio, thread + asyncio->thread_list);
		thread = target_u64(&asyncio->memory, thread + offsets->thread_next);
	}
}

void asyncio_list_tasks(struct asyncio *asyncio)
{
	uint64_t interpreter = find_main_interpreter(asyncio->python);

	asyncio->tasks.count = 0;
	if (!interpreter || (!asyncio->task_fields && !find_asyncio(asyncio, interpreter)))
		return;
	if (asyncio->weak_set)
		list_weak_set(asyncio);
	else
		list_threads(asyncio, interpreter);
}
