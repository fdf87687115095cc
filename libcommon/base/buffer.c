#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void buffer_add_fixed(struct buffer *buffer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		buffer_add_byte(buffer, (uint8_t)value);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_code_point(struct buffer *buffer, uint32_t point)
{
	unsigned following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	buffer_add_byte(buffer, (uint8_t)(following ? 0xff80 >> following | point >> 6 * following :
						      point));
	while (following--)
		buffer_add_byte(buffer, (uint8_t)(0x80 | (point >> 6 * following & 0x3f)));
}

void buffer_add_hex(struct buffer *buffer, const uint8_t *bytes, size_t size)
{
	static const uint8_t digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		buffer_add_byte(buffer, digits[bytes[i] >> 4]);
		buffer_add_byte(buffer, digits[bytes[i] & 15]);
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	va_list again;
	char *end = (char *)buffer_room(buffer, 64);
	size_t room = buffer->capacity - buffer->size;

	va_copy(again, arguments);
	int length = vsnprintf(end, room, format, arguments);
	if (length >= 0 && (size_t)length >= room) {
		room = (size_t)length + 1;
		length = vsnprintf((char *)buffer_room(buffer, room), room, format, again);
	}
	va_end(again);
	if (length < 0)
		memory_exhausted();
	buffer->size += (size_t)length;
}

char *buffer_text(struct buffer *buffer)
{
	*buffer_room(buffer, 1) = '\0';
	return (char *)buffer->bytes;
}

char *buffer_take_text(struct buffer *buffer)
{
	char *text = buffer_text(buffer);

	*buffer = (struct buffer){ 0 };
	return text;
}
