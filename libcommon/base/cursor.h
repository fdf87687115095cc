/*
 * The one way to read outside bytes. A read past the end yields zero, moves the cursor to its end
 * and sets `failed` for good, so a parser reads a whole structure and checks once.
 * Fixed-size integers are little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *start;
	const uint8_t *next;
	const uint8_t *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : "";

	return (struct cursor){ .start = start, .next = start, .end = start + (bytes ? size : 0) };
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return (size_t)(cursor->next - cursor->start);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->next);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->next = cursor->end;
	cursor->failed = true;
}

/* Steps over `size` bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->next;

	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->next += size;
	return bytes;
}

/* Copies `size` bytes out, or zeroes if there are fewer. */
static inline void cursor_copy(struct cursor *cursor, size_t size, void *destination)
{
	bool fits = size <= cursor_left(cursor);
	const uint8_t *bytes = cursor_bytes(cursor, size);

	if (fits)
		memcpy(destination, bytes, size);
	else
		memset(destination, 0, size);
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
		       "a little-endian host is assumed");
	uint64_t value = 0;

	if (size > sizeof(value))
		cursor_fail(cursor);
	else
		cursor_copy(cursor, size, &value);
	return value;
}

/* A signed integer of 1 to 8 bytes. */
static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	uint64_t sign = UINT64_C(1) << ((8 * size - 1) & 63);

	return (int64_t)((cursor_fixed(cursor, size) ^ sign) - sign);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_fixed(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_fixed(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_fixed(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_fixed(cursor, 8);
}

/* Unsigned LEB128. Fails on a value that does not fit 64 bits or takes over 10 bytes. */
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	const uint8_t *bytes = cursor->next;
	uint64_t value = 0;

	/* Nearly all take one byte or two. */
	if (cursor_left(cursor) >= 2 && bytes[0] < 0x80)
		return *cursor->next++;
	if (cursor_left(cursor) >= 2 && bytes[1] < 0x80) {
		cursor->next += 2;
		return (bytes[0] & 0x7fU) | (uint64_t)bytes[1] << 7;
	}
	for (unsigned shift = 0; cursor->next < cursor->end; shift += 7) {
		uint8_t byte = *cursor->next++;

		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* Signed LEB128, as DWARF has it. */
int64_t cursor_sleb(struct cursor *cursor);

/* A NUL-terminated string in place, or "" on failure. */
const char *cursor_string(struct cursor *cursor);

/* Steps over `size` bytes and returns a cursor on them; both fail if there are fewer. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	struct cursor slice = cursor_over(cursor_bytes(cursor, size), size);

	slice.failed = cursor->failed;
	return slice;
}

/* Whether there are unread bytes and they agree with `magic` as far as both go. */
bool cursor_could_begin(struct cursor cursor, const void *magic, size_t size);

/* Moves to `offset` from the start. A cursor that has failed stays at its end. */
void cursor_seek(struct cursor *cursor, uint64_t offset);
