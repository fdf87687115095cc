/* The bytes that every segment begins with. */
#pragma once

#include "base/cursor.h"

#define STREAM_MAGIC "\x89PROF\r\n\x1a"

enum { STREAM_MAGIC_SIZE = 8 };

/* Whether the bytes, of which there is at least one, begin as a segment does. */
static inline bool stream_recognize(struct cursor window)
{
	return cursor_could_begin(window, STREAM_MAGIC, STREAM_MAGIC_SIZE);
}
