/* A growing run of bytes. A zeroed buffer is empty; `size` may be lowered to discard the tail. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

void buffer_deinit(struct buffer *buffer);

/* Makes room for `size` more bytes and returns where they go. The caller advances `size`. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
	if (buffer->capacity - buffer->size <= size)
		RESERVE(buffer->bytes, buffer->capacity, buffer->size + size + 1);
	return buffer->bytes + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_room(buffer, size), bytes, size);
	buffer->size += size;
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
	*buffer_room(buffer, 1) = byte;
	buffer->size++;
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
	uint8_t *next = buffer_room(buffer, 10);

	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	buffer->size = (size_t)(next - buffer->bytes);
}

/* Their size in LEB128, and then the bytes. */
static inline void buffer_add_sized(struct buffer *buffer, const void *bytes, size_t size)
{
	buffer_add_uleb(buffer, size);
	buffer_add(buffer, bytes, size);
}

/* At least `width` digits, for where numbers come in millions and printf() would be the cost. */
static inline void buffer_add_digits(struct buffer *buffer, uint64_t number, unsigned base,
				     size_t width)
{
	char digits[64];
	size_t count = 0;

	for (; (number || count < width) && count < sizeof(digits); number /= base)
		digits[sizeof(digits) - ++count] = "0123456789abcdef"[number % base];
	buffer_add(buffer, digits + sizeof(digits) - count, count);
}

/* The low `size` bytes of `value`, least significant first. */
void buffer_add_fixed(struct buffer *buffer, uint64_t value, size_t size);

/* These add no terminator. */
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_code_point(struct buffer *buffer, uint32_t point); /* as UTF-8 */
void buffer_add_hex(struct buffer *buffer, const uint8_t *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

/* The contents as a C string, valid until the buffer next changes. */
char *buffer_text(struct buffer *buffer);

/* The contents as a C string that the caller frees. The buffer is left empty. */
char *buffer_take_text(struct buffer *buffer);

/* The text of the enclosing function's printf-like arguments. The caller frees it. */
#define FORMATTED(format) \
	__extension__({ \
		struct buffer text_ = { 0 }; \
		va_list arguments_; \
		va_start(arguments_, format); \
		buffer_vprintf(&text_, format, arguments_); \
		va_end(arguments_); \
		buffer_take_text(&text_); \
	})
