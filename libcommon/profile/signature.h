/* Takes a demangled C++, Rust, Go or Java name apart. Private to this folder. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

enum signature_part {
	SIGNATURE_PARAMETERS = 1 << 0, /* and the qualifiers after them, such as const */
	SIGNATURE_TEMPLATE_ARGUMENTS = 1 << 1,
};

/*
 * Appends `name` without its return type, and with only the `parts` that are asked for. Those lose
 * their own template arguments. A name whose brackets do not pair up is appended whole.
 */
void signature_strip(struct buffer *text, const char *name, unsigned parts);

/* Whether the byte can be part of an identifier. */
static inline bool is_identifier_byte(char byte)
{
	return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
	       byte == '_' || byte == '$' || (byte & 0x80);
}
