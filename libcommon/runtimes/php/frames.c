/* Follows PHP's calls, and names them as debug_backtrace() does. */
#include "runtimes/php/php.h"

enum { MAX_CALLS = 2 * MAX_RUNTIME_DEPTH };

struct call_walk {
	struct php *php;
	struct target_memory *memory;
	struct runtime_stack *stack;
	struct buffer text;
	uint64_t evaluator;   /* the number of the one that runs the next frame */
	bool is_beyond_fiber; /* the evaluators from here on are on another machine stack */
};

/* The name of an anonymous class has a NUL in it. As in PHP's own traces, it ends there. */
static void add_string(struct call_walk *walk, uint64_t string)
{
	uint64_t length = target_u64(walk->memory, string + STRING_LENGTH);

	target_append(walk->memory, string + STRING_TEXT, length, MAX_RUNTIME_TEXT, &walk->text);
	walk->text.size = strlen(buffer_text(&walk->text));
}

static const char *take_text(struct call_walk *walk)
{
	const char *text = frame_cache_text(&walk->php->runtime, &walk->text);

	walk->text.size = 0;
	return text;
}

/* NULL for the code of a file, and for the stand-in at the bottom of a fiber. */
static const char *name_function(struct call_walk *walk, uint64_t function)
{
	uint64_t name = target_u64(walk->memory, function + FUNCTION_NAME);
	uint64_t scope = target_u64(walk->memory, function + FUNCTION_SCOPE);

	if (!name)
		return NULL;
	if (scope) {
		add_string(walk, target_u64(walk->memory, scope + CLASS_NAME));
		buffer_add_text(&walk->text, "::");
	}
	add_string(walk, name);
	return take_text(walk);
}

static bool is_user_code(struct call_walk *walk, uint64_t function)
{
	uint8_t type = function ? target_u8(walk->memory, function) : 0;

	return type == ZEND_USER_FUNCTION || type == ZEND_EVAL_CODE;
}

static bool holds_op(struct call_walk *walk, uint64_t function, uint64_t op)
{
	const struct php_layout *layout = walk->php->layout;
	uint64_t offset = op - target_u64(walk->memory, function + layout->op_array_opcodes);

	return offset % OP_SIZE == 0 &&
	       offset / OP_SIZE < target_u32(walk->memory, function + layout->op_array_last);
}

/*
 * The op that the call has saved as its place, or 0. Until it first does, that is a leftover.
 * While an exception is on its way it is an op among the globals, and the true one is just before.
 */
static uint64_t find_saved_op(struct call_walk *walk, uint64_t call, uint64_t function)
{
	enum { MAX_GLOBALS_SIZE = 2048 };
	uint64_t op = target_u64(walk->memory, call + CALL_OPLINE);

	if (op - walk->php->executor_globals < MAX_GLOBALS_SIZE &&
	    target_u8(walk->memory, op + OP_OPCODE) == ZEND_HANDLE_EXCEPTION)
		op = target_u64(walk->memory, op - sizeof(uint64_t));
	return holds_op(walk, function, op) ? op : 0;
}

/* The code of a file is called after the statement that has loaded it. */
static const char *name_file_code(struct call_walk *walk, uint64_t call)
{
	static const char *const statements[] = { "eval", "include", "include_once", "require",
						  "require_once" };
	uint64_t caller = target_u64(walk->memory, call + CALL_PREVIOUS);
	uint64_t function = caller ? target_u64(walk->memory, caller + CALL_FUNCTION) : 0;
	uint64_t op = is_user_code(walk, function) ? find_saved_op(walk, caller, function) : 0;

	if (op && target_u8(walk->memory, op + OP_OPCODE) == ZEND_INCLUDE_OR_EVAL)
		for (size_t i = 0; i < COUNT_OF(statements); i++)
			if (target_u32(walk->memory, op + OP_EXTENDED_VALUE) == 1U << i)
				return statements[i];
	return "{main}";
}

static bool add_frame(struct call_walk *walk, struct runtime_frame frame)
{
	frame.stack_address = walk->evaluator;
	return !walk->memory->failed && runtime_stack_add(walk->stack, &frame);
}

/*
 * From 8.4, an op calls some functions, such as preg_match(), without a frame. Returns the name of
 * the one that `op` is running, or NULL. The saved op may be long past, but its result is null only
 * until the function returns.
 */
static const char *name_frameless_callee(struct call_walk *walk, uint64_t call, uint64_t op)
{
	struct target_memory *memory = walk->memory;
	uint8_t opcode = op ? target_u8(memory, op + OP_OPCODE) : 0;

	if (opcode < ZEND_FRAMELESS_ICALL_0 || opcode > ZEND_FRAMELESS_ICALL_3 ||
	    target_u8(memory, call + target_u32(memory, op + OP_RESULT) + ZVAL_TYPE) != IS_NULL)
		return NULL;

	uint64_t functions = target_u64(memory, walk->php->frameless_functions);
	uint64_t index = target_u32(memory, op + OP_EXTENDED_VALUE);

	return name_function(walk, target_u64(memory, functions + index * sizeof(uint64_t)));
}

/*
 * All of a frame but its line. The texts lie on several pages, so they are kept for a function that
 * opcache holds. Any other is freed with its request, and the next may put its like in that place.
 */
static struct runtime_frame describe_user_code(struct call_walk *walk, uint64_t function)
{
	const struct php_layout *layout = walk->php->layout;
	struct target_memory *memory = walk->memory;
	bool lasts = target_u32(memory, function + FUNCTION_FLAGS) & ZEND_ACC_IMMUTABLE;
	uint64_t file = target_u64(memory, function + layout->op_array_filename);
	uint32_t start_line = target_u32(memory, function + layout->op_array_line_start);
	struct frame_key key = { { function, target_u64(memory, function + FUNCTION_NAME), file,
				   start_line } };
	const struct cached_frames *known =
		lasts ? frame_cache_find(&walk->php->runtime, key) : NULL;

	if (known)
		return known->items[0];

	struct runtime_frame frame = { name_function(walk, function), .start_line = start_line };

	add_string(walk, file);
	frame.file = take_text(walk);
	if (lasts && !memory->failed)
		frame_cache_add(&walk->php->runtime, key, &frame, 1);
	return frame;
}

/* `running_op` is where the call is if it has not saved its place, or anything else. */
static bool add_user_call(struct call_walk *walk, uint64_t call, uint64_t running_op)
{
	uint64_t function = target_u64(walk->memory, call + CALL_FUNCTION);
	uint64_t op = find_saved_op(walk, call, function);
	const char *callee = name_frameless_callee(walk, call, op);
	struct runtime_frame frame = describe_user_code(walk, function);

	if (callee && !add_frame(walk, (struct runtime_frame){ .function = callee }))
		return false;
	if (!callee && holds_op(walk, function, running_op))
		op = running_op;
	if (!frame.function)
		frame.function = name_file_code(walk, call);
	frame.line = op ? target_u32(walk->memory, op + OP_LINE) : 0;
	return add_frame(walk, frame);
}

/*
 * One placeholder stands for all the generators that wait in `yield from`. It lies within the
 * outermost, and each has as its parent the one that it waits for.
 */
static bool add_delegating_generators(struct call_walk *walk, uint64_t placeholder)
{
	uint64_t generator = target_u64(walk->memory, placeholder + CALL_THIS);
	struct runtime_stack *stack = walk->stack;
	size_t first = stack->count;

	if (generator + GENERATOR_PLACEHOLDER != placeholder)
		return true;
	for (uint64_t parent; (parent = target_u64(walk->memory, generator + GENERATOR_PARENT));
	     generator = parent) {
		if (!add_user_call(walk, target_u64(walk->memory, generator + GENERATOR_CALL), 0)) {
			stack->count = first;
			return false;
		}
	}
	for (size_t last = stack->count; first + 1 < last; first++) {
		struct runtime_frame outer = stack->items[first];

		stack->items[first] = stack->items[--last];
		stack->items[last] = outer;
	}
	return true;
}

static bool add_call(struct call_walk *walk, uint64_t call, uint64_t running_op)
{
	uint64_t function = target_u64(walk->memory, call + CALL_FUNCTION);

	if (!function)
		return add_delegating_generators(walk, call);
	if (is_user_code(walk, function)) {
		bool is_added = add_user_call(walk, call, running_op);

		walk->evaluator += !walk->is_beyond_fiber &&
				   (target_u32(walk->memory, call + CALL_INFO) & ZEND_CALL_TOP);
		return is_added;
	}
	/* The code of a file is freed just before its call ends. */
	if (target_u8(walk->memory, function) != ZEND_INTERNAL_FUNCTION)
		return !walk->stack->count;

	const char *name = name_function(walk, function);

	if (name)
		return add_frame(walk, (struct runtime_frame){ .function = name });
	/* It is the bottom of a fiber, which is cut from its caller just before it is suspended. */
	walk->is_beyond_fiber = true;
	return target_u64(walk->memory, call + CALL_PREVIOUS);
}

void php_read_frames(struct php *php, uint64_t opline, struct runtime_stack *stack)
{
	struct target_memory *memory = php->runtime.memory;
	struct call_walk walk = { .php = php, .memory = memory, .stack = stack };
	uint64_t call =
		target_u64(memory, php->executor_globals + php->layout->globals_current_call);

	for (size_t i = 0; call && i < MAX_CALLS && add_call(&walk, call, i ? 0 : opline); i++)
		call = target_u64(memory, call + CALL_PREVIOUS);
	stack->is_truncated = call || memory->failed;
	buffer_deinit(&walk.text);
}
