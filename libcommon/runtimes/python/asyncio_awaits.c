/* Follows a task from coroutine to coroutine. What one awaits lies on top of its value stack. */
#include "base/clock.h"
#include "runtimes/python/asyncio.h"

enum { TAG_BITS = 3, MAX_BASES = 16, MAX_TYPE_NAME = 64, MAX_SLOTS = 256 };

/* In asyncio.sleep(), the variable after `delay`, `result`, `loop` and `future`. */
enum { SLEEP_TIMER_SLOT = 4 };

struct named_kind {
	const char *name;
	enum object_kind kind;
};

static const struct named_kind types[] = {
	{ "_asyncio.Task", KIND_TASK },
	{ "_asyncio.Future", KIND_FUTURE },
	{ "coroutine", KIND_COROUTINE },
	{ "generator", KIND_COROUTINE },
	{ "async_generator", KIND_COROUTINE },
	{ "async_generator_asend", KIND_WRAPPER },
	{ "async_generator_athrow", KIND_WRAPPER },
	{ "coroutine_wrapper", KIND_WRAPPER },
	{ "anext_awaitable", KIND_WRAPPER },
	{ "function", KIND_FUNCTION },
	{ "method", KIND_METHOD },
	{ "builtin_function_or_method", KIND_BUILTIN },
	{ "TaskWakeupMethWrapper", KIND_WAKEUP },
	{ "functools.partial", KIND_PARTIAL },
	{ "Queue", KIND_QUEUE },
	{ "TimerHandle", KIND_TIMER },
	{ "int", KIND_INTEGER },
	{ "NoneType", KIND_NONE },
};

static const struct named_kind functions[] = {
	{ "_done_callback", KIND_RELAY },	    /* gather() */
	{ "_on_completion", KIND_RELAY },	    /* wait(), and as_completed() up to 3.12 */
	{ "_inner_done_callback", KIND_RELAY },	    /* shield() */
	{ "_release_waiter", KIND_RELAY },	    /* wait_for(), up to 3.11 */
	{ "_handle_completion", KIND_QUEUE_RELAY }, /* as_completed() */
	{ "_on_task_done", KIND_GROUP_RELAY },	    /* TaskGroup */
	{ "sleep", KIND_SLEEP },		    /* no callback, but a coroutine */
};

/* Added to the kind of a task's or a future's type, if its fields are attributes. */
enum { WRITTEN_IN_PYTHON = 1 << 8 };

static unsigned classify_type(struct asyncio *asyncio, uint64_t type)
{
	struct python *python = asyncio->python;

	for (size_t depth = 0; type && depth < MAX_BASES; depth++) {
		SCOPED(buffer) name = { 0 };

		if (type == asyncio->python_task)
			return KIND_TASK | WRITTEN_IN_PYTHON;
		if (type == asyncio->python_future)
			return KIND_FUTURE | WRITTEN_IN_PYTHON;
		target_append_text(&asyncio->memory,
				   python_member(python, type, python->layout.type_name),
				   MAX_TYPE_NAME, &name);
		for (size_t i = 0; i < COUNT_OF(types); i++)
			if (!strcmp(buffer_text(&name), types[i].name))
				return types[i].kind;
		type = python_member(python, type, python->layout.type_base);
	}
	return KIND_OTHER;
}

static unsigned classify(struct asyncio *asyncio, uint64_t object)
{
	struct python *python = asyncio->python;
	uint64_t type = object ? python_member(python, object, python->layout.object_type) : 0;
	unsigned kind = (unsigned)table_get_number(&asyncio->kinds, type);

	if (!kind) {
		kind = classify_type(asyncio, type);
		table_put_number(&asyncio->kinds, type, kind);
	}
	return kind;
}

enum object_kind asyncio_kind_of(struct asyncio *asyncio, uint64_t object)
{
	return (enum object_kind)(classify(asyncio, object) % WRITTEN_IN_PYTHON);
}

uint64_t asyncio_field(struct asyncio *asyncio, uint64_t future, enum future_field field)
{
	/* No header has these. Every version begins a future alike, and a task follows on. */
	static const struct {
		uint16_t offset;
		const char *attribute;
	} fields[] = {
		[FUTURE_LOOP] = { 16, "_loop" },	   [FUTURE_FIRST_CALLBACK] = { 24, NULL },
		[FUTURE_CALLBACKS] = { 40, "_callbacks" }, [TASK_WAITER] = { 0, "_fut_waiter" },
		[TASK_COROUTINE] = { 8, "_coro" },	   [TASK_NAME] = { 16, "_name" },
	};

	if (classify(asyncio, future) & WRITTEN_IN_PYTHON) {
		const char *attribute = fields[field].attribute;
		uint64_t value =
			attribute ? python_attribute(asyncio->python, future, attribute) : 0;

		return asyncio_kind_of(asyncio, value) == KIND_NONE ? 0 : value;
	}
	if (field < TASK_WAITER)
		return python_member(asyncio->python, future, fields[field].offset);
	return target_u64(&asyncio->memory, future + asyncio->task_fields + fields[field].offset);
}

static enum object_kind classify_name(struct asyncio *asyncio, uint64_t name)
{
	enum object_kind kind = (enum object_kind)table_get_number(&asyncio->kinds, name);

	if (kind)
		return kind;
	kind = KIND_OTHER;
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (python_is_string(asyncio->python, name, functions[i].name))
			kind = functions[i].kind;
	table_put_number(&asyncio->kinds, name, kind);
	return kind;
}

enum object_kind asyncio_kind_of_callback(struct asyncio *asyncio, uint64_t function)
{
	struct python *python = asyncio->python;

	if (asyncio_kind_of(asyncio, function) != KIND_FUNCTION)
		return KIND_OTHER;
	return classify_name(asyncio,
			     python_member(python, function, python->layout.function_name));
}

/* The address after the last value of a frame that does not execute. */
static uint64_t find_stack_top(struct asyncio *asyncio, uint64_t frame)
{
	const struct python_layout *layout = &asyncio->python->layout;
	struct target_memory *memory = &asyncio->memory;

	if (layout->minor == 10)
		return target_u64(memory, frame + layout->frame_value_stack) +
		       (uint64_t)WORD * target_u32(memory, frame + layout->offsets.frame_state);
	if (layout->minor == 9 || layout->minor >= 14)
		return target_u64(memory, frame + layout->frame_stack_top);
	return frame + layout->offsets.frame_locals +
	       (uint64_t)WORD * target_u32(memory, frame + layout->frame_stack_top);
}

/* The object in a slot of a frame, or 0. From 3.14 a slot has tags, and may be a bare number. */
static uint64_t read_slot(struct asyncio *asyncio, uint64_t slot)
{
	uint64_t value = target_u64(&asyncio->memory, slot);

	return (value & TAG_BITS) == TAG_BITS ? 0 : value & ~(uint64_t)TAG_BITS;
}

/* Until it has begun, a frame has only its arguments, of which the last may be a coroutine. */
static enum chain_state find_frame(struct python *python, uint64_t coroutine, uint64_t *frame,
				   bool *has_begun)
{
	const struct python_layout *layout = &python->layout;

	if (layout->minor <= 10) {
		*frame = python_member(python, coroutine, layout->generator_frame);
		if (!*frame)
			return CHAIN_ENDED;
		*has_begun = python_instruction_offset(python, *frame) >= 0;
		return python_has_evaluator(python, *frame) ? CHAIN_EXECUTING : CHAIN_SUSPENDED;
	}

	uint64_t field = python_member_address(python, coroutine, layout->generator_state);
	int8_t state = (int8_t)target_u8(python->runtime.memory, field);

	*frame = python_member_address(python, coroutine, layout->generator_frame);
	*has_begun = state != layout->created_state;
	if (state > layout->executing_state)
		return CHAIN_ENDED;
	return state == layout->executing_state ? CHAIN_EXECUTING : CHAIN_SUSPENDED;
}

static void follow_awaits(struct asyncio *asyncio, uint64_t task, struct await_chain *chain)
{
	/* From 3.15 an index lies above it, as it does above the iterator of a loop. */
	uint64_t depth = asyncio->python->layout.minor >= 15 ? 2 * WORD : WORD;
	uint64_t object = asyncio_field(asyncio, task, TASK_COROUTINE);

	chain->state = object ? CHAIN_OPAQUE : CHAIN_ENDED;
	chain->count = 0;
	for (size_t steps = 0; steps < MAX_AWAITS; steps++) {
		enum object_kind kind = asyncio_kind_of(asyncio, object);
		uint64_t frame = 0;
		bool has_begun = false;

		if (kind == KIND_WRAPPER) {
			object = python_member(asyncio->python, object, PYTHON_HEAD_SIZE);
			continue;
		}
		if (kind != KIND_COROUTINE)
			return;
		enum chain_state state = find_frame(asyncio->python, object, &frame, &has_begun);

		if (!chain->count || state == CHAIN_EXECUTING)
			chain->state = state;
		if (state == CHAIN_ENDED)
			return;
		chain->frames[chain->count++] = frame;
		if (state == CHAIN_EXECUTING || !has_begun)
			return;
		object = read_slot(asyncio, find_stack_top(asyncio, frame) - depth);
	}
}

/* A future written in Python is awaited in a frame of its own, which tells nothing of the wait. */
void asyncio_read_chain(struct asyncio *asyncio, uint64_t task, struct await_chain *chain)
{
	follow_awaits(asyncio, task, chain);
	if (chain->state == CHAIN_SUSPENDED && chain->count > 1 &&
	    classify(asyncio, asyncio_field(asyncio, task, TASK_WAITER)) & WRITTEN_IN_PYTHON)
		chain->count--;
}

/* Up to 3.13, `with` keeps a bound method, whose second member is the object. */
bool asyncio_frame_holds(struct asyncio *asyncio, uint64_t frame, uint64_t object)
{
	uint64_t slot = frame + asyncio->python->layout.offsets.frame_locals;
	uint64_t top = find_stack_top(asyncio, frame);

	for (size_t i = 0; slot < top && i < MAX_SLOTS; i++, slot += WORD) {
		uint64_t value = read_slot(asyncio, slot);

		if (value == object ||
		    (asyncio_kind_of(asyncio, value) == KIND_METHOD &&
		     python_member(asyncio->python, value, PYTHON_HEAD_SIZE + WORD) == object))
			return true;
	}
	return false;
}

/* `_when` is the last of a TimerHandle's slots. */
int64_t asyncio_end_of_sleep(struct asyncio *asyncio, uint64_t frame)
{
	struct python *python = asyncio->python;
	const struct python_layout *layout = &python->layout;
	uint64_t slot = frame + layout->offsets.frame_locals + (uint64_t)SLEEP_TIMER_SLOT * WORD;
	uint64_t timer = slot < find_stack_top(asyncio, frame) ? read_slot(asyncio, slot) : 0;
	uint64_t code = read_slot(asyncio, frame + layout->offsets.frame_code);
	double seconds = 0;

	if (asyncio_kind_of(asyncio, timer) != KIND_TIMER ||
	    classify_name(asyncio, python_word(python, code + layout->offsets.code_name)) !=
		    KIND_SLEEP)
		return 0;

	uint64_t type = python_member(python, timer, layout->object_type);
	uint64_t when =
		target_u64(&asyncio->memory,
			   timer + python_member(python, type, layout->type_basic_size) - WORD);

	target_read(&asyncio->memory, python_member_address(python, when, PYTHON_HEAD_SIZE),
		    &seconds, sizeof(seconds));
	return seconds > 0 && seconds < INT32_MAX ? (int64_t)(seconds * SECOND) : 0;
}
