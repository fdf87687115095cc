#include "runtimes/python/asyncio.h"

#include "unit/check.h"

/* The addresses of a small Python 3.14, and the offsets within its structures. */
enum { RUNTIME = 0x1000, INTERPRETER = 0x1100, THREAD = 0x1200, OTHER_THREAD = 0x1300 };
enum { TASK = 0x1400, TASK_TYPE = 0x1500, LOOP = 0x1600, HEAP_END = 0x2000 };
enum { FIRST_THREAD = 8, NEXT_THREAD = 8, THREAD_LOOP = 48, THREAD_TASKS = 64 };
enum { OBJECT_TYPE = 8, TASK_LOOP = 16, TASK_FIELDS = 32, TASK_NODE = 64 };

static uint64_t heap[HEAP_END / WORD];

static size_t read_heap(struct memory_source *source UNUSED, const struct iovec *local,
			const struct iovec *remote, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uintptr_t address = (uintptr_t)remote[i].iov_base;

		if (address >= HEAP_END || remote[i].iov_len > HEAP_END - address)
			return i;
		memcpy(local[i].iov_base, (uint8_t *)heap + address, remote[i].iov_len);
	}
	return count;
}

static void store(uint64_t address, uint64_t value)
{
	heap[address / WORD] = value;
}

static void link_nodes(uint64_t node, uint64_t next)
{
	store(node, next);
	store(next + WORD, node);
}

/* The first of two threads has one task. The second leads on to `after_last`. */
static size_t count_tasks(uint64_t after_last)
{
	struct memory_source source = { .read = read_heap };
	struct python python = {
		.layout = { .minor = 14,
			    .offsets = { .interpreter_threads = FIRST_THREAD,
					 .thread_next = NEXT_THREAD },
			    .object_type = OBJECT_TYPE },
		.state = RUNTIME,
	};
	struct asyncio asyncio = {
		.python = &python,
		.memory.source = &source,
		.task_fields = TASK_FIELDS,
		.task_node = TASK_NODE,
		.thread_list = THREAD_TASKS,
	};

	python.runtime.memory = &asyncio.memory;
	table_put_number(&asyncio.kinds, TASK_TYPE, KIND_TASK);
	store(RUNTIME, INTERPRETER);
	store(INTERPRETER + FIRST_THREAD, THREAD);
	store(THREAD + NEXT_THREAD, OTHER_THREAD);
	store(OTHER_THREAD + NEXT_THREAD, after_last);
	store(THREAD + THREAD_LOOP, LOOP);
	store(TASK + OBJECT_TYPE, TASK_TYPE);
	store(TASK + TASK_LOOP, LOOP);
	link_nodes(THREAD + THREAD_TASKS, TASK + TASK_NODE);
	link_nodes(TASK + TASK_NODE, THREAD + THREAD_TASKS);
	link_nodes(OTHER_THREAD + THREAD_TASKS, OTHER_THREAD + THREAD_TASKS);

	asyncio_list_tasks(&asyncio, 1);

	free(asyncio.tasks.items);
	table_deinit(&asyncio.kinds);
	table_deinit(&asyncio.running_loops);
	target_memory_deinit(&asyncio.memory);
	return asyncio.tasks.count;
}

TEST(the_tasks_of_each_thread_are_listed)
{
	CHECK_EQUAL(count_tasks(0), 1);
}

TEST(a_circle_of_threads_lists_no_task_twice)
{
	CHECK_EQUAL(count_tasks(THREAD), 1);
	CHECK_EQUAL(count_tasks(OTHER_THREAD), 1);
}
