/* From an instruction of optimized code to the functions that it was compiled from. */
#include "runtimes/v8/frame.h"

enum {
	CHUNK_SIZE = 256 << 10, /* the heap is made of these, and only huge objects cross them */
	CODE_ALIGNMENT = 32,
	SMALLEST_PAGE = 4096,
	/* An InstructionStream and its Code point to each other. */
	STREAM_CODE = 8,
	CODE_STREAM = 32,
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
	v8->recent_stream = stream;
	return stream;
}

bool v8_find_code(struct v8 *v8, uint64_t pc, struct v8_code *code)
{
	const struct v8_version *version = &v8->layout.version;
	uint64_t stream = v8_find_stream(v8, pc);
	uint64_t object = stream ? v8_field(v8, stream, STREAM_CODE) : 0;

	if (object)
		*code = (struct v8_code){ v8_field(v8, object, version->code_deoptimization_data),
					  v8_field(v8, object, version->code_positions),
					  offset_in(v8, stream, pc) };
	return object;
}

/* Counts from 1, and is 0 for the function that was compiled. */
static int64_t inlining_of(uint64_t position)
{
	return (uint16_t)(position >> 31);
}

const struct cached_frames *v8_optimized_frames(struct v8 *v8, const struct v8_frame *frame,
						const struct v8_code *code)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t data = code->data;
	uint64_t shared = frame->shared;

	if (!v8_is_object(data) || v8_integer(v8, data, layout->array_length) <=
					   (uint32_t)layout->inlining_positions_index)
		return NULL;

	/* Since node 22 the function is there through a wrapper. */
	uint64_t owner = v8_element(v8, data, layout->inlining_positions_index - 1);

	if (owner != shared && v8_field(v8, owner, 8) != shared)
		return NULL;

	struct frame_key key = { { code->offset, data, shared,
				   v8_element(v8, data, layout->optimization_id_index) } };
	const struct cached_frames *cached = frame_cache_find(&v8->runtime, key);

	if (cached)
		return cached;

	uint64_t inlinings = v8_element(v8, data, layout->inlining_positions_index);
	uint64_t literals = v8_element(v8, data, layout->literals_index);
	uint64_t position = v8_position_at(v8, code->positions, (int64_t)code->offset);
	struct runtime_frame frames[MAX_INLINING_DEPTH + 1];
	size_t count = 0;

	/* The Maglev compiler of node 24 does not say what it has inlined where. */
	if (!v8_integer(v8, code->positions, layout->array_length) &&
	    v8_integer(v8, inlinings, layout->array_length))
		frames[count++] =
			(struct runtime_frame){ .function = "[inlined]", .is_marker = true };
	while (inlining_of(position)) {
		int64_t entry = layout->array_data + (inlining_of(position) - 1) * INLINING_SIZE;
		int32_t index = (int32_t)v8_field(v8, inlinings, entry + INLINING_CALLEE);
		const struct v8_function *callee = v8_find_function(
			v8, index < 0 ? shared :
					v8_element(v8, literals, index) & ~(uint64_t)V8_WEAK_BIT);

		if (!callee || count == MAX_INLINING_DEPTH)
			return NULL;
		frames[count++] = v8_frame_at(callee, position);
		position = v8_field(v8, inlinings, entry);
	}
	frames[count++] = v8_frame_at(frame->function, position);
	return frame_cache_add(&v8->runtime, key, frames, count);
}
