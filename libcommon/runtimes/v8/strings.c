#include "runtimes/v8/heap.h"

/* The bits of a string's type, which v8-internal.h makes part of V8's interface. */
enum { SEQUENTIAL, CONS, EXTERNAL, SLICED, THIN = 5, REPRESENTATION = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

enum { MAX_PIECES = 256, UNITS_AT_ONCE = 1 << 16 };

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
		size_t in_first = from < length ? MIN(count, length - from) : 0;

		return append_part(v8, first, from, in_first, pieces, units) &&
		       append_part(v8, v8_field(v8, string, layout->cons_second),
				   from + in_first - length, count - in_first, pieces, units);
	}
	default:
		return false;
	}
}

uint32_t v8_string_length(struct v8 *v8, uint64_t string)
{
	string = v8_follow(v8, string);
	return v8_is_string(v8, string) ? length_of(v8, string) : 0;
}

static bool read_units(struct v8 *v8, uint64_t string, struct span part, struct buffer *units)
{
	units->size = 0;
	return (uint64_t)part.start + part.size <= v8_string_length(v8, string) &&
	       append_part(v8, string, part.start, part.size, &(int){ MAX_PIECES }, units);
}

bool v8_add_narrow_text(struct v8 *v8, uint64_t string, struct span part, struct buffer *text)
{
	SCOPED(buffer) units = { 0 };

	for (uint32_t done = 0; done < part.size; done += UNITS_AT_ONCE) {
		if (!read_units(v8, string,
				(struct span){ part.start + done,
					       MIN(part.size - done, UNITS_AT_ONCE) },
				&units))
			return false;
		for (struct cursor rest = cursor_over(units.bytes, units.size); cursor_left(&rest);)
			buffer_add_byte(text, outline_narrow(cursor_u16(&rest)));
	}
	return part.size;
}

bool v8_add_text(struct v8 *v8, uint64_t string, struct span part, struct buffer *text)
{
	SCOPED(buffer) units = { 0 };

	if (!part.size || part.size > MAX_RUNTIME_TEXT / 4 || !read_units(v8, string, part, &units))
		return false;
	runtime_add_units(text, &units, 2);
	return true;
}

const char *v8_string_text(struct v8 *v8, uint64_t string)
{
	SCOPED(buffer) text = { 0 };

	if (!v8_add_text(v8, string, (struct span){ 0, v8_string_length(v8, string) }, &text))
		return NULL;
	return frame_cache_text(&v8->runtime, &text);
}
