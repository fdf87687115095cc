#include "message.h"

#include "formats/pprof_schema.h"

void message_add_number(struct buffer *message, unsigned field, uint64_t number)
{
	if (number == 0)
		return;
	buffer_add_uleb(message, field << 3 | WIRE_VARINT);
	buffer_add_uleb(message, number);
}

size_t message_open_field(struct buffer *message, unsigned field)
{
	buffer_add_uleb(message, field << 3 | WIRE_BYTES);
	buffer_add_byte(message, 0);
	return message->size;
}

/* One byte was left for the size, which is enough for most. */
void message_close_field(struct buffer *message, size_t opening)
{
	size_t size = message->size - opening;

	if (size < 0x80) {
		message->bytes[opening - 1] = (uint8_t)size;
		return;
	}
	uint8_t spelled[10];
	buffer_add_uleb(message, size);
	size_t width = message->size - opening - size;
	memcpy(spelled, message->bytes + opening + size, width);
	memmove(message->bytes + opening - 1 + width, message->bytes + opening, size);
	memcpy(message->bytes + opening - 1, spelled, width);
	message->size--;
}
