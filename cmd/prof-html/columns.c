#include "columns.h"

#include <zlib.h>

static void add_base64(struct buffer *text, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint32_t bits = 0;
	unsigned held = 0;

	for (size_t i = 0; i < size; i++) {
		bits = bits << 8 | bytes[i];
		for (held += 8; held >= 6; held -= 6)
			buffer_add_byte(text, (uint8_t)digits[bits >> (held - 6) & 63]);
	}
	if (held > 0) /* browsers need no padding */
		buffer_add_byte(text, (uint8_t)digits[bits << (6 - held) & 63]);
}

static size_t width_of(const struct number_column *column)
{
	uint64_t all_bits = 0;
	size_t width = 0;

	for (size_t i = 0; i < column->count; i++)
		all_bits |= column->items[i];
	for (; all_bits; all_bits >>= 8)
		width++;
	return width;
}

void add_packed_column(struct buffer *json, const struct number_column *column)
{
	size_t count = column->count;
	size_t width = width_of(column);
	uLongf size = compressBound(count * width);
	AUTO_FREE uint8_t *planes = memory_allocate(count, width);
	AUTO_FREE uint8_t *packed = memory_allocate(size, 1);

	for (size_t plane = 0; plane < width; plane++)
		for (size_t i = 0; i < count; i++)
			planes[plane * count + i] = (uint8_t)(column->items[i] >> 8 * plane);
	if (compress2(packed, &size, planes, count * width, Z_BEST_SPEED) != Z_OK)
		memory_exhausted();
	buffer_printf(json, "[%zu,%zu,\"", count, width);
	add_base64(json, packed, size);
	buffer_add_text(json, "\"]");
}
