/* From an instruction of optimized code to the functions that it was compiled from. */
#include "base/cursor.h"
#include "runtimes/v8/heap.h"

enum {
	CHUNK_SIZE = 256 << 10, /* the heap is made of these, and only huge objects cross them */
	CODE_ALIGNMENT = 32,
	SMALLEST_PAGE = 4096,
	/* An InstructionStream and its Code point to each other. */
	STREAM_CODE = 8,
	CODE_STREAM = 32,
	MAX_POSITIONS_SIZE = 1 << 20,
	MAX_INLINING_DEPTH = 64,
	/* An InliningPosition holds the call's position and the callee's index in the literals. */
	INLINING_SIZE = 16,
	INLINING_CALLEE = 8,
};

static bool is_stream(struct v8 *v8, uint64_t object)
{
	if (!v8->stream_map && v8_type(v8, object) == v8->layout.instruction_stream_type &&
	    v8_field(v8, v8_field(v8, object, STREAM_CODE), CODE_STREAM) == object)
		v8->stream_map = v8_field(v8, object, 0);
	return v8->stream_map && v8_field(v8, object, 0) == v8->stream_map;
}

static uint64_t offset_in(const struct v8 *v8, uint64_t stream, uint64_t pc)
{
	return pc - v8_address(stream, v8->layout.stream_instructions);
}

static bool holds(struct v8 *v8, uint64_t stream, uint64_t pc)
{
	if (!stream || !is_stream(v8, stream))
		return false;
	uint64_t size = v8_address(v8_field(v8, stream, STREAM_CODE),
				   v8->layout.version.code_instruction_size);

	return offset_in(v8, stream, pc) < target_u32(v8->runtime.memory, size);
}

/* Instructions follow the head of their object. Returns the last such in the chunk up to `pc`. */
static uint64_t stream_before(struct v8 *v8, uint64_t pc)
{
	for (int64_t offset = (int64_t)(pc % CHUNK_SIZE) & -CODE_ALIGNMENT; offset > 0;
	     offset -= CODE_ALIGNMENT) {
		uint64_t head =
			pc - pc % CHUNK_SIZE + (uint64_t)(offset - v8->layout.stream_instructions);

		if (!target_read(v8->runtime.memory, head, &(uint8_t){ 0 }, 1))
			offset = (offset - 1) & -SMALLEST_PAGE;
		else if (is_stream(v8, head + V8_OBJECT_TAG))
			return head + V8_OBJECT_TAG;
	}
	return 0;
}

uint64_t v8_find_stream(struct v8 *v8, uint64_t pc)
{
	uint64_t stream = table_get_number(&v8->streams, pc);

	if (holds(v8, stream, pc))
		return stream;
	if (address_range_holds(v8->runtime.image, pc) ||
	    table_get_number(&v8->codeless, pc / CHUNK_SIZE))
		return 0;
	stream = stream_before(v8, pc);
	if (!stream && !stream_before(v8, pc | (CHUNK_SIZE - 1)))
		table_put_number(&v8->codeless, pc / CHUNK_SIZE, true);
	if (!holds(v8, stream, pc))
		return 0;
	table_put_number(&v8->streams, pc, stream);
	return stream;
}

/* The table has the steps from each code offset and source position to the next. */
static uint64_t position_at(struct v8 *v8, uint64_t table, uint64_t offset)
{
	SCOPED(buffer) bytes = { 0 };
	uint64_t position = 0;

	target_append(v8->runtime.memory, v8_address(table, v8->layout.array_data),
		      v8_integer(v8, table, v8->layout.array_length), MAX_POSITIONS_SIZE, &bytes);

	struct cursor steps = cursor_over(bytes.bytes, bytes.size);

	for (uint64_t reached = 0; cursor_left(&steps);) {
		reached += cursor_uleb(&steps) >> v8->layout.version.position_flag_bits;
		if (reached > offset)
			break;
		uint64_t zigzag = cursor_uleb(&steps);

		position += (zigzag >> 1) ^ -(zigzag & 1);
	}
	return position;
}

/* Counts from 1, and is 0 for the function that was compiled. */
static int64_t inlining_of(uint64_t position)
{
	return (uint16_t)(position >> 31);
}

const struct cached_frames *v8_inlined_frames(struct v8 *v8, uint64_t pc, uint64_t shared)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t stream = v8_find_stream(v8, pc);
	uint64_t code = stream ? v8_field(v8, stream, STREAM_CODE) : 0;
	uint64_t data = code ? v8_field(v8, code, layout->version.code_deoptimization_data) : 0;

	if (!v8_is_object(data) || v8_integer(v8, data, layout->array_length) <=
					   (uint32_t)layout->inlining_positions_index)
		return NULL;

	/* Since node 22 the function is there through a wrapper. */
	uint64_t owner = v8_element(v8, data, layout->inlining_positions_index - 1);

	if (owner != shared && v8_field(v8, owner, 8) != shared)
		return NULL;

	struct frame_key key = { { pc, data, shared,
				   v8_element(v8, data, layout->optimization_id_index) } };
	const struct cached_frames *cached = frame_cache_find(&v8->frame_cache, key);

	if (cached)
		return cached;

	uint64_t inlinings = v8_element(v8, data, layout->inlining_positions_index);
	uint64_t literals = v8_element(v8, data, layout->literals_index);
	uint64_t positions = v8_field(v8, code, layout->version.code_positions);
	uint64_t position = position_at(v8, positions, offset_in(v8, stream, pc));
	struct runtime_frame frames[MAX_INLINING_DEPTH];
	size_t count = 0;

	/* The Maglev compiler of node 24 does not say what it has inlined where. */
	if (!v8_integer(v8, positions, layout->array_length) &&
	    v8_integer(v8, inlinings, layout->array_length))
		frames[count++] =
			(struct runtime_frame){ .function = "[inlined]", .is_marker = true };
	while (inlining_of(position)) {
		int64_t entry = layout->array_data + (inlining_of(position) - 1) * INLINING_SIZE;
		int32_t index = (int32_t)v8_field(v8, inlinings, entry + INLINING_CALLEE);
		const struct runtime_frame *frame = v8_function_frame(
			v8, index < 0 ? shared :
					v8_element(v8, literals, index) & ~(uint64_t)V8_WEAK_BIT);

		if (!frame || count == MAX_INLINING_DEPTH)
			return NULL;
		frames[count++] = *frame;
		position = v8_field(v8, inlinings, entry);
	}
	return frame_cache_add(&v8->frame_cache, key, frames, count);
}
