/*
 * A pass reads the tasks from one copy of the pages that they lie on. Those pages are of different
 * moments, and coroutines and futures soon take each other's addresses. So a stack that is new
 * must be borne out by a log of all that was read for it.
 */
#include "runtimes/python/asyncio.h"

#include "base/clock.h"
#include "base/hash.h"

enum { PAGE_LIMIT = 32 << 10, DIGIT_BITS = 30 };

/* A loop rounds its timeouts up to milliseconds, so a timer that is this late is still on time. */
#define TIMER_TOLERANCE (2 * MILLISECOND)

/* What the cached pages show of a task. */
struct reading {
	struct asyncio_task *task;
	enum user_task_state state;
	bool is_wanted;
	bool is_proved;
	size_t drops; /* how often the cache had been emptied by then */
	uint64_t wait;
};

static uint64_t hash_frames(struct asyncio *asyncio, uint64_t hash, const uint64_t *frames,
			    size_t count)
{
	const struct python_offsets *offsets = &asyncio->python->layout.offsets;

	for (size_t i = 0; i < count; i++) {
		hash = hash_number(hash,
				   target_u64(&asyncio->memory, frames[i] + offsets->frame_code));
		hash = hash_number(
			hash, target_u32(&asyncio->memory, frames[i] + offsets->frame_instruction));
	}
	return hash;
}

static uint64_t mark_chain(struct asyncio *asyncio, const struct asyncio_task *task,
			   const struct await_chain *chain)
{
	return hash_frames(asyncio,
			   hash_number(hash_number(chain->state, task->address), task->waiter),
			   chain->frames, chain->count);
}

/* The owner of a TaskGroup may move within the frame that holds it, so that frame is left out. */
static uint64_t mark_parent(struct asyncio *asyncio, const struct asyncio_task *child)
{
	struct asyncio_task *parent = child->parent;
	struct await_chain chain;

	if (!child->owner_depth && parent->mark)
		return parent->mark;
	asyncio_read_chain(asyncio, parent->address, &chain);
	if (child->owner_depth)
		return hash_frames(asyncio, parent->address, chain.frames,
				   MIN(child->owner_depth - 1, chain.count));
	return parent->mark = mark_chain(asyncio, parent, &chain);
}

/* A loop that is blocked cannot end a sleep(), though the task is ready to go on. */
static bool has_overslept(int64_t end, int64_t time)
{
	return end && end < time - TIMER_TOLERANCE;
}

static struct reading read_task(struct asyncio *asyncio, const struct user_task_pass *pass,
				struct asyncio_task *task)
{
	struct reading reading = { task, USER_TASK_RUNNING, .is_wanted = pass->wants_all };
	struct await_chain chain;

	asyncio_read_chain(asyncio, task->address, &chain);
	if (chain.state == CHAIN_ENDED || asyncio_kind_of(asyncio, task->address) != KIND_TASK)
		return (struct reading){ 0 };

	int64_t end_of_sleep =
		chain.state == CHAIN_SUSPENDED ?
			asyncio_end_of_sleep(asyncio, chain.frames[chain.count - 1]) :
			0;

	if (chain.state != CHAIN_EXECUTING && (task->waiter || chain.count)) {
		reading.state = task->is_woken || has_overslept(end_of_sleep, pass->time) ?
					USER_TASK_READY :
					USER_TASK_WAITING;
		reading.is_wanted |= !task->awaits_task;
	}
	reading.wait = hash_number(mark_chain(asyncio, task, &chain), reading.state);
	reading.wait = hash_number(reading.wait, (uint64_t)end_of_sleep);
	for (size_t i = 0; task->parent && i < MAX_TASK_ANCESTORS; i++, task = task->parent)
		reading.wait = hash_number(reading.wait, mark_parent(asyncio, task));
	return reading;
}

/* Adds the outermost `limit` frames of a task, or all if that is 0. Returns false if it is cut. */
static bool add_frames(struct asyncio *asyncio, const struct asyncio_task *task, size_t limit)
{
	struct await_chain chain;

	asyncio_read_chain(asyncio, task->address, &chain);
	asyncio->memory.failed = false;
	for (size_t i = limit ? MIN(limit, chain.count) : chain.count; i--;)
		if (!python_add_frame(asyncio->python, chain.frames[i], &asyncio->stack))
			return false;
	return chain.count;
}

static void make_stack(struct asyncio *asyncio, const struct asyncio_task *task)
{
	asyncio->stack.count = 0;
	python_begin_stack(asyncio->python);

	bool is_whole = add_frames(asyncio, task, 0);

	for (size_t i = 0; is_whole && task->parent && i < MAX_TASK_ANCESTORS;
	     i++, task = task->parent)
		is_whole = add_frames(asyncio, task->parent, task->owner_depth);
	asyncio->stack.is_truncated = !is_whole || task->parent;
}

/* The function of asyncio in which the task waits, such as sleep or Lock.acquire. */
static const char *name_reason(const struct runtime_stack *stack)
{
	return stack->count && strstr(stack->items[0].file, "/asyncio/") ?
		       stack->items[0].function :
		       "future";
}

/* From 3.12 a task has only its number, until it is asked for its name. */
static void append_name(struct asyncio *asyncio, uint64_t task, struct buffer *text)
{
	struct python *python = asyncio->python;
	uint64_t name = asyncio_field(asyncio, task, TASK_NAME);

	if (asyncio_kind_of(asyncio, name) != KIND_INTEGER) {
		python_append_string(python, name, text);
		return;
	}

	/* A tag, with the count of digits from its fourth bit on, is followed by the digits. */
	bool has_two_digits = python_member(python, name, PYTHON_HEAD_SIZE) >> 3 > 1;
	uint64_t digits = python_member(python, name, PYTHON_HEAD_SIZE + sizeof(uint64_t));

	buffer_add_text(text, "Task-");
	buffer_add_digits(
		text, (uint32_t)digits | (has_two_digits ? digits >> 32 << DIGIT_BITS : 0), 10, 1);
}

/* Reads the task and its ancestors again from the cache, and checks each read in the target. */
static bool prove(struct asyncio *asyncio, const struct asyncio_task *task)
{
	struct await_chain chain;
	bool agrees = true;

	asyncio->log.reads.count = 0;
	asyncio->memory.log = &asyncio->log;
	for (size_t i = 0; task && i <= MAX_TASK_ANCESTORS; i++, task = task->parent) {
		agrees &= asyncio_check_survey(asyncio, task);
		asyncio_read_chain(asyncio, task->address, &chain);
		hash_frames(asyncio, 0, chain.frames, chain.count);
	}
	asyncio->memory.log = NULL;
	return agrees && read_log_holds(&asyncio->log, asyncio->memory.source);
}

static void add_task(struct asyncio *asyncio, struct user_task_pass *pass,
		     const struct reading *reading)
{
	SCOPED(buffer) name = { 0 };

	make_stack(asyncio, reading->task);
	append_name(asyncio, reading->task->address, &name);

	/* With very many tasks, the pages that were proved may have left the cache since. */
	bool is_proved = reading->drops == asyncio->memory.drops ? reading->is_proved :
								   prove(asyncio, reading->task);

	pass->add(pass, &(struct user_task){
				.wait = reading->wait,
				.name = buffer_text(&name),
				.state = reading->state,
				.reason = reading->state == USER_TASK_WAITING ?
						  name_reason(&asyncio->stack) :
						  NULL,
				.is_proved = is_proved,
				.script = &asyncio->stack,
			});
}

static void read_tasks(struct user_task_reader *reader, struct user_task_pass *pass)
{
	struct asyncio *asyncio = CONTAINER_OF(reader, struct asyncio, reader);
	LIST_OF(struct reading) changed = { 0 };

	table_deinit(&asyncio->kinds);
	target_memory_refresh(&asyncio->memory);
	asyncio_list_tasks(asyncio, pass->inner_pid);
	asyncio_survey_tasks(asyncio);
	for (size_t i = user_task_pass_begin(pass, asyncio->tasks.count); i < pass->count;
	     i += pass->stride) {
		struct reading reading = read_task(asyncio, pass, &asyncio->tasks.items[i]);

		if (!reading.is_wanted || pass->renew(pass, reading.wait))
			continue;
		reading.drops = asyncio->memory.drops;
		reading.is_proved = prove(asyncio, reading.task);
		*PUSH(&changed) = reading;
	}
	/* These come last, so that the proofs follow the copy as closely as they can. */
	for (size_t i = 0; i < changed.count; i++)
		add_task(asyncio, pass, &changed.items[i]);
	free(changed.items);
}

static void destroy(struct user_task_reader *reader)
{
	struct asyncio *asyncio = CONTAINER_OF(reader, struct asyncio, reader);

	runtime_destroy(&asyncio->python->runtime);
	target_memory_deinit(&asyncio->memory);
	table_deinit(&asyncio->kinds);
	table_deinit(&asyncio->running_loops);
	asyncio_forget_survey(asyncio);
	read_log_deinit(&asyncio->log);
	runtime_stack_deinit(&asyncio->stack);
	free(asyncio->tasks.items);
	free(asyncio);
}

struct error *asyncio_open(struct runtime_image *image, struct memory_source *source,
			   struct user_task_reader **result)
{
	AUTO_FREE struct asyncio *asyncio = memory_allocate(1, sizeof(*asyncio));
	struct runtime *runtime = NULL;

	asyncio->reader = (struct user_task_reader){ "asyncio tasks", read_tasks, destroy, NULL };
	asyncio->memory = (struct target_memory){ .source = source, .page_limit = PAGE_LIMIT };
	TRY(runtime_open(&python_kind, image, &asyncio->memory, &runtime));
	asyncio->python = CONTAINER_OF(runtime, struct python, runtime);
	*result = &TAKE(asyncio)->reader;
	return NULL;
}
