/* The line of a function that is interpreted, or that the baseline compiler has translated. */
#include "runtimes/v8/frame.h"

enum { MAX_TABLE_SIZE = 1 << 20 };

/* These two come before another bytecode, and choose the size of its operands. */
enum { BYTECODE_WIDE, BYTECODE_EXTRA_WIDE };

/* Appends the elements of a ByteArray or BytecodeArray, which begin at the offset `data`. */
static struct cursor read_bytes(struct v8 *v8, uint64_t array, int32_t data, struct buffer *bytes)
{
	target_append(v8->runtime.memory, v8_address(array, data),
		      v8_integer(v8, array, v8->layout.array_length), MAX_TABLE_SIZE, bytes);
	return cursor_over(bytes->bytes, bytes->size);
}

/* The table has the steps from each offset and position to the next. The first offset is -1. */
uint64_t v8_position_at(struct v8 *v8, uint64_t table, int64_t offset)
{
	SCOPED(buffer) bytes = { 0 };
	struct cursor steps = read_bytes(v8, table, v8->layout.array_data, &bytes);
	uint64_t position = 0;

	for (int64_t reached = -1; cursor_left(&steps);) {
		reached += (uint32_t)(cursor_uleb(&steps) >> v8->layout.version.position_flag_bits);
		if (reached > offset)
			break;
		uint64_t zigzag = cursor_uleb(&steps);

		position += (zigzag >> 1) ^ -(zigzag & 1);
	}
	return position;
}

static void skip_bytecode(const struct v8_layout *layout, struct cursor *bytecodes)
{
	size_t bytecode = cursor_u8(bytecodes);
	size_t scale = bytecode <= BYTECODE_EXTRA_WIDE ? bytecode + 1 : 0;

	if (scale)
		bytecode = cursor_u8(bytecodes);
	if (bytecode < layout->bytecode_count)
		cursor_bytes(bytecodes,
			     layout->bytecode_sizes[scale * layout->bytecode_count + bytecode] -
				     1U);
	else
		cursor_fail(bytecodes);
}

/* The table has the size of the prologue, and then that of the code for each bytecode. */
static bool find_bytecode(struct v8 *v8, uint64_t array, const struct v8_code *code,
			  int64_t *offset)
{
	const struct v8_layout *layout = &v8->layout;
	SCOPED(buffer) table = { 0 };
	SCOPED(buffer) bytes = { 0 };
	struct cursor sizes = read_bytes(v8, code->positions, layout->array_data, &table);
	struct cursor bytecodes = read_bytes(v8, array, layout->bytecode_data, &bytes);

	*offset = -1;
	for (uint64_t end = cursor_uleb(&sizes); end <= code->offset && !sizes.failed;) {
		end += cursor_uleb(&sizes);
		*offset = (int64_t)cursor_offset(&bytecodes);
		skip_bytecode(layout, &bytecodes);
	}
	return !sizes.failed && !bytecodes.failed;
}

/*
 * The interpreter counts from the array's tagged pointer. It keeps its place in a register, and
 * saves it in the frame only when it calls.
 */
static bool find_interpreted(struct v8 *v8, const struct v8_frame *frame, uint64_t array,
			     int64_t *offset)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t first = (uint64_t)layout->bytecode_data - V8_OBJECT_TAG;
	uint64_t saved = v8_slot(frame, layout->frame_bytecode_offset);

	if ((uint32_t)saved)
		return false;
	*offset = (int64_t)((saved >> 32) - first);
	if (frame->registers &&
	    runtime_register(frame->registers, layout->array_register) == array) {
		uint64_t live = runtime_register(frame->registers, layout->offset_register) - first;

		if (live < v8_integer(v8, array, layout->array_length))
			*offset = (int64_t)live;
	}
	return true;
}

const struct cached_frames *v8_bytecode_frame(struct v8 *v8, const struct v8_frame *frame,
					      const struct v8_code *code)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t array = v8_slot(frame, layout->frame_bytecode_array);
	int64_t offset = 0;

	if (!v8_is_object(array) ||
	    (code ? code->data != array : !find_interpreted(v8, frame, array, &offset)))
		return NULL;

	struct frame_key key = { { (uintptr_t)frame->function, array, (uint64_t)offset,
				   code ? code->offset + 1 : 0 } };
	const struct cached_frames *cached = frame_cache_find(&v8->runtime, key);

	if (cached)
		return cached;
	array = v8_follow(v8, array);
	if (v8_type(v8, array) != layout->bytecode_type)
		return NULL;

	uint64_t table = v8_field(v8, array, layout->version.bytecode_positions);
	bool is_known = v8_is_object(table) && (!code || find_bytecode(v8, array, code, &offset));
	struct runtime_frame result =
		v8_frame_at(frame->function, is_known ? v8_position_at(v8, table, offset) : 0);

	return frame_cache_add(&v8->runtime, key, &result, 1);
}
