/*
 * Names are arbitrary bytes. These append them so that they stay text wherever they are shown.
 * Bytes that are not UTF-8 are spelled \xNN, which keeps different names different.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

static inline bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The start of the UTF-8 character of `text` that holds `offset`, where a cut does no harm. */
static inline size_t character_start(const char *text, size_t offset)
{
	while (offset > 0 && continues_character(text[offset]))
		offset--;
	return offset;
}

/* For terminals and line-based formats: control characters are spelled \xNN too. */
void escape_printable(struct buffer *buffer, const char *text);

/* For XML and HTML, in content or in a quoted attribute: printable, with entities for markup. */
void escape_markup(struct buffer *buffer, const char *text);

/* A JSON string with its quotes, or null for NULL. It is safe inside a script element. */
void escape_json(struct buffer *buffer, const char *text);
