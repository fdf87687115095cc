/* Reads the wire format of protocol buffers. Damage fails the message's cursor. */
#pragma once

#include "base/cursor.h"
#include "formats/pprof_schema.h"

struct protobuf_field {
	uint64_t number;
	enum wire_type type;
	uint64_t value;	     /* 0 for WIRE_BYTES */
	struct cursor bytes; /* the content of WIRE_BYTES, or a WIRE_VARINT as it is written */
};

/* Returns false at the end of the message, or at damage. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	if (cursor_left(message) == 0)
		return false;
	uint64_t tag = cursor_uleb(message);
	const uint8_t *start = message->next;

	*field = (struct protobuf_field){ tag >> 3, (enum wire_type)(tag & 7), 0,
					  cursor_over(NULL, 0) };
	if (field->type == WIRE_VARINT) {
		field->value = cursor_uleb(message);
		field->bytes = cursor_over(start, (size_t)(message->next - start));
	} else if (field->type == WIRE_BYTES) {
		field->bytes = cursor_slice(message, cursor_uleb(message));
	} else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
		field->value = cursor_fixed(message, field->type == WIRE_FIXED64 ? 8 : 4);
	} else {
		cursor_fail(message);
	}
	if (field->number == 0)
		cursor_fail(message);
	return !message->failed;
}

/* Sets values[n], for each n below `count`, to that of field n or to 0. Returns false at damage. */
static inline bool protobuf_read_numbers(struct cursor message, uint64_t *values, size_t count)
{
	struct protobuf_field field;

	memset(values, 0, count * sizeof(*values));
	while (protobuf_next(&message, &field))
		if (field.number < count)
			values[field.number] = field.value;
	return !message.failed;
}
