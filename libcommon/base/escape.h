/*
 * Names are arbitrary bytes. These append them so that they stay text wherever they are shown.
 * Bytes that are not UTF-8 are spelled \xNN, which keeps different names different.
 */
#pragma once

#include "base/buffer.h"

/* For terminals and line-based formats: control characters are spelled \xNN too. */
void escape_printable(struct buffer *buffer, const char *text);

/* For XML and HTML, in content or in a quoted attribute: printable, with entities for markup. */
void escape_markup(struct buffer *buffer, const char *text);

/* A JSON string with its quotes, or null for NULL. It is safe inside a script element. */
void escape_json(struct buffer *buffer, const char *text);
