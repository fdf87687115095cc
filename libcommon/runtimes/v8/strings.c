#include "runtimes/v8/heap.h"

/* The bits of a string's type, which v8-internal.h makes part of V8's interface. */
enum { SEQUENTIAL, CONS, EXTERNAL, SLICED, THIN = 5, REPRESENTATION = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

enum { MAX_PIECES = 256 };

static uint32_t length_of(struct v8 *v8, uint64_t string)
{
	return target_u32(v8->runtime.memory, v8_address(string, v8->layout.string_length));
}

static bool append_chars(struct v8 *v8, uint64_t chars, int32_t type, uint64_t from, size_t count,
			 struct buffer *units)
{
	size_t width = type & ONE_BYTE ? 1 : 2;
	uint8_t *room = buffer_room(units, 2 * count);

	if (!target_read(v8->runtime.memory, chars + from * width, room, count * width))
		return false;
	for (size_t i = count; width == 1 && i--;) {
		room[2 * i] = room[i];
		room[2 * i + 1] = 0;
	}
	units->size += 2 * count;
	return true;
}

/* Strings may be made of others. `pieces` counts down, and so ends any circle. */
static bool append_part(struct v8 *v8, uint64_t given, uint64_t from, size_t count, int *pieces,
			struct buffer *units)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t string = v8_follow(v8, given);
	int32_t type = v8_type(v8, string);

	if (!count)
		return true;
	if (!v8_is_string(v8, string) || --*pieces < 0)
		return false;
	switch (type & REPRESENTATION) {
	case SEQUENTIAL:
		return append_chars(v8, v8_address(string, layout->string_chars), type, from, count,
				    units);
	case EXTERNAL: /* the address of the characters follows that of their owner */
		return !(type & UNCACHED) &&
		       append_chars(v8, v8_field(v8, string, layout->external_resource + 8), type,
				    from, count, units);
	case THIN:
		return append_part(v8, v8_field(v8, string, layout->thin_actual), from, count,
				   pieces, units);
	case SLICED:
		return append_part(v8, v8_field(v8, string, layout->sliced_parent),
				   from + v8_integer(v8, string, layout->sliced_offset), count,
				   pieces, units);
	case CONS: {
		uint64_t first = v8_follow(v8, v8_field(v8, string, layout->cons_first));
		uint64_t length = length_of(v8, first);
		size_t in_first = from < length ? LESSER(count, length - from) : 0;

		return append_part(v8, first, from, in_first, pieces, units) &&
		       append_part(v8, v8_field(v8, string, layout->cons_second),
				   from + in_first - length, count - in_first, pieces, units);
	}
	default:
		return false;
	}
}

bool v8_string_units(struct v8 *v8, uint64_t string, uint32_t limit, struct buffer *units)
{
	string = v8_follow(v8, string);
	return v8_is_string(v8, string) && length_of(v8, string) <= limit &&
	       append_part(v8, string, 0, length_of(v8, string), &(int){ MAX_PIECES }, units);
}

const char *v8_string_text(struct v8 *v8, uint64_t string)
{
	SCOPED(buffer) units = { 0 };
	SCOPED(buffer) text = { 0 };

	if (!v8_string_units(v8, string, MAX_RUNTIME_TEXT / 4, &units) || !units.size)
		return NULL;
	for (struct cursor rest = cursor_over(units.bytes, units.size); cursor_left(&rest);) {
		uint32_t point = cursor_u16(&rest);

		if (point >> 10 == 0xd800 >> 10)
			point = 0x10000 + ((point & 0x3ff) << 10 | (cursor_u16(&rest) & 0x3ff));
		buffer_add_code_point(&text, point);
	}
	return frame_cache_text(&v8->frame_cache, buffer_text(&text));
}
