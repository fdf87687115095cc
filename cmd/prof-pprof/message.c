#include "message.h"

#include "base/escape.h"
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

static void add_string(struct strings *strings, const char *text)
{
	size_t opening = message_open_field(&strings->fields, PPROF_STRING);

	escape_printable(&strings->fields, text);
	message_close_field(&strings->fields, opening);
}

void strings_init(struct strings *strings)
{
	*strings = (struct strings){ 0 };
	add_string(strings, "");
}

void strings_deinit(struct strings *strings)
{
	buffer_deinit(&strings->fields);
	dictionary_deinit(&strings->indexes);
}

uint64_t strings_index(struct strings *strings, const char *text)
{
	if (!text || !*text)
		return 0;
	union dictionary_value *index = dictionary_at_text(&strings->indexes, text);

	if (!index->number) {
		add_string(strings, text);
		index->number = strings->indexes.entries.count;
	}
	return index->number;
}
