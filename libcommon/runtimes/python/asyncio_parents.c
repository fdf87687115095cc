/*
 * Finds which task awaits which. A parent that awaits through gather() or the like waits for a
 * plain future, and one of the child's callbacks is there to complete that.
 */
#include "runtimes/python/asyncio.h"

enum { MAX_RELAYS = 8, MAX_CALLBACKS = 16, MAX_RELAY_ITEMS = 8 };

/* Of a bound method, and of a functools.partial. The first member of either is its function. */
enum { METHOD_SELF = PYTHON_HEAD_SIZE + WORD, PARTIAL_ARGUMENTS = PYTHON_HEAD_SIZE + WORD };

/* No header has these. A deque's items lie in blocks, each of which begins with a link. */
enum { DEQUE_FIRST_BLOCK = 24, DEQUE_FIRST_INDEX = 40 };

struct edge {
	struct asyncio_task *parent; /* or NULL */
	size_t owner_depth;
};

void asyncio_forget_survey(struct asyncio *asyncio)
{
	table_deinit(&asyncio->by_waiter);
	table_deinit(&asyncio->by_address);
	dictionary_deinit(&asyncio->groups);
}

/* Callback `index` of a future, or 0. All but the first are in a list, each with its context. */
static uint64_t read_callback(struct asyncio *asyncio, uint64_t future, uint64_t index)
{
	struct python *python = asyncio->python;
	uint64_t first = asyncio_field(asyncio, future, FUTURE_FIRST_CALLBACK);

	if (first && index-- == 0)
		return first;

	uint64_t list = asyncio_field(asyncio, future, FUTURE_CALLBACKS);

	if (index >= python_size(python, list))
		return 0;

	uint64_t items = python_member(python, list, python->layout.list_items);

	return python_tuple_item(python, python_word(python, items + index * WORD), 0);
}

/* A future that a task awaits has the callback that wakes the task, until it is done. */
static bool is_done(struct asyncio *asyncio, uint64_t future)
{
	enum object_kind kind = asyncio_kind_of(asyncio, future);

	return (kind == KIND_FUTURE || kind == KIND_TASK) && !read_callback(asyncio, future, 0);
}

/* The future of the first task that waits for an item of an asyncio.Queue, or 0. */
static uint64_t find_getter(struct python *python, uint64_t queue)
{
	uint64_t getters = python_attribute(python, queue, "_getters");

	if (!python_size(python, getters))
		return 0;
	return python_word(python,
			   python_member(python, getters, DEQUE_FIRST_BLOCK) +
				   WORD * (1 + python_member(python, getters, DEQUE_FIRST_INDEX)));
}

/* The object of a bound method whose function is of that kind, or 0. */
static uint64_t find_self(struct asyncio *asyncio, uint64_t callback, enum object_kind kind)
{
	struct python *python = asyncio->python;

	if (asyncio_kind_of(asyncio, callback) != KIND_METHOD ||
	    asyncio_kind_of_callback(asyncio, python_member(python, callback, PYTHON_HEAD_SIZE)) !=
		    kind)
		return 0;
	return python_member(python, callback, METHOD_SELF);
}

/* The plain future that `callback` is to complete, or 0. */
static uint64_t find_relayed_future(struct asyncio *asyncio, uint64_t callback)
{
	struct python *python = asyncio->python;
	bool is_partial = asyncio_kind_of(asyncio, callback) == KIND_PARTIAL;
	uint64_t function =
		is_partial ? python_member(python, callback, PYTHON_HEAD_SIZE) : callback;
	uint64_t iterator = find_self(asyncio, callback, KIND_QUEUE_RELAY);

	if (iterator)
		return find_getter(python, python_attribute(python, iterator, "_done"));
	if (asyncio_kind_of_callback(asyncio, function) != KIND_RELAY)
		return 0;

	uint64_t items = python_member(
		python, callback, is_partial ? PARTIAL_ARGUMENTS : python->layout.function_closure);
	uint64_t count = python_size(python, items);

	for (uint64_t i = 0; i < MIN(count, MAX_RELAY_ITEMS); i++) {
		size_t logged = asyncio->log.reads.count;
		uint64_t item = python_tuple_item(python, items, i);

		if (!is_partial)
			item = python_member(python, item, PYTHON_HEAD_SIZE); /* it is a cell */
		if (asyncio_kind_of(asyncio, item) == KIND_FUTURE)
			return item;
		if (asyncio_kind_of(asyncio, item) == KIND_QUEUE)
			return find_getter(python, item);
		/* The other items need no proof, and one of them counts the tasks that end. */
		asyncio->log.reads.count = logged;
	}
	return 0;
}

/* The task that has entered a TaskGroup awaits its tasks only at the end of the block. */
static struct edge find_group_parent(struct asyncio *asyncio, uint64_t group)
{
	struct asyncio_task *parent = table_get(
		&asyncio->by_waiter, python_attribute(asyncio->python, group, "_on_completed_fut"));
	struct await_chain chain;

	if (parent)
		return (struct edge){ parent, 0 };
	for (size_t i = asyncio->by_address.count; i < asyncio->tasks.count; i++)
		table_put(&asyncio->by_address, asyncio->tasks.items[i].address,
			  &asyncio->tasks.items[i]);
	parent = table_get(&asyncio->by_address,
			   python_attribute(asyncio->python, group, "_parent_task"));
	if (!parent)
		return (struct edge){ 0 };
	asyncio_read_chain(asyncio, parent->address, &chain);
	for (size_t i = 0; chain.state == CHAIN_SUSPENDED && i < chain.count; i++)
		if (asyncio_frame_holds(asyncio, chain.frames[i], group))
			return (struct edge){ parent, i + 1 };
	return (struct edge){ 0 };
}

static struct edge follow_group(struct asyncio *asyncio, uint64_t callback)
{
	uint64_t group = find_self(asyncio, callback, KIND_GROUP_RELAY);

	if (!group)
		return (struct edge){ 0 };

	size_t known = asyncio->groups.entries.count;
	struct edge *edge = DICTIONARY_RECORD(&asyncio->groups, struct edge, group);

	if (asyncio->groups.entries.count > known)
		*edge = find_group_parent(asyncio, group);
	return *edge;
}

/* If the callback wakes a task whose page is older than this future's, the log will show that. */
static void log_woken_task(struct asyncio *asyncio, uint64_t callback)
{
	enum object_kind kind = asyncio_kind_of(asyncio, callback);

	if (!asyncio->memory.log ||
	    (kind != KIND_BUILTIN && kind != KIND_METHOD && kind != KIND_WAKEUP))
		return;

	uint64_t task = python_member(asyncio->python, callback,
				      kind == KIND_WAKEUP ? PYTHON_HEAD_SIZE : METHOD_SELF);

	if (asyncio_kind_of(asyncio, task) == KIND_TASK)
		asyncio_field(asyncio, task, TASK_WAITER);
}

/* Futures may relay to each other, as in wait_for(gather(...)). A task that awaits comes first. */
static struct edge find_parent(struct asyncio *asyncio, uint64_t future)
{
	struct edge group = { 0 };

	for (size_t relays = 0; future && relays < MAX_RELAYS; relays++) {
		struct asyncio_task *parent = table_get(&asyncio->by_waiter, future);
		uint64_t next = 0;
		uint64_t callback;

		if (parent)
			return (struct edge){ parent, 0 };
		for (uint64_t i = 0;
		     !next && i < MAX_CALLBACKS && (callback = read_callback(asyncio, future, i));
		     i++) {
			log_woken_task(asyncio, callback);
			next = find_relayed_future(asyncio, callback);
			if (!next && !group.parent)
				group = follow_group(asyncio, callback);
		}
		future = next;
	}
	return group;
}

/* Tasks may await each other for ever. One of them then stays without a parent. */
static bool may_be_parent(const struct asyncio_task *parent, const struct asyncio_task *child)
{
	for (size_t i = 0; parent && parent != child && i < MAX_TASK_ANCESTORS; i++)
		parent = parent->parent;
	return !parent;
}

void asyncio_survey_tasks(struct asyncio *asyncio)
{
	asyncio_forget_survey(asyncio);
	for (size_t i = 0; i < asyncio->tasks.count; i++) {
		struct asyncio_task *task = &asyncio->tasks.items[i];

		task->waiter = asyncio_field(asyncio, task->address, TASK_WAITER);
		task->is_woken = !task->waiter || is_done(asyncio, task->waiter);
		if (!task->is_woken)
			table_put(&asyncio->by_waiter, task->waiter, task);
	}
	for (size_t i = 0; i < asyncio->tasks.count; i++) {
		struct asyncio_task *task = &asyncio->tasks.items[i];
		struct edge edge = find_parent(asyncio, task->address);

		if (!edge.parent || !may_be_parent(edge.parent, task))
			continue;
		task->parent = edge.parent;
		task->owner_depth = edge.owner_depth;
		edge.parent->awaits_task |= !edge.owner_depth;
	}
}

bool asyncio_check_survey(struct asyncio *asyncio, const struct asyncio_task *task)
{
	const struct asyncio_task *parent = find_parent(asyncio, task->address).parent;

	return asyncio_field(asyncio, task->address, TASK_WAITER) == task->waiter &&
	       (parent == task->parent || (!task->parent && !may_be_parent(parent, task)));
}
