#include "base/cursor.h"

int64_t cursor_sleb(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
		uint8_t byte = *cursor->next++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if ((byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return (int64_t)value;
	}
	cursor_fail(cursor);
	return 0;
}

const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->next, cursor_left(cursor));
	const uint8_t *bytes = cursor_bytes(cursor, length + 1);

	return bytes ? (const char *)bytes : "";
}

bool cursor_could_begin(struct cursor cursor, const void *magic, size_t size)
{
	size_t left = cursor_left(&cursor);

	return left > 0 && memcmp(cursor.next, magic, left < size ? left : size) == 0;
}

void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->failed || offset > (uint64_t)(cursor->end - cursor->start))
		cursor_fail(cursor);
	else
		cursor->next = cursor->start + offset;
}
