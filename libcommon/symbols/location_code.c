#include "symbols/location_code.h"

/* A text is one of these, or FIRST_TEXT plus its rank among those that have been spelled. */
enum { NO_TEXT, SPELLED_TEXT, FIRST_TEXT };

void location_encoder_deinit(struct location_encoder *encoder)
{
	table_deinit(&encoder->text_numbers);
}

void location_decoder_deinit(struct location_decoder *decoder)
{
	text_list_deinit(&decoder->texts);
}

static void encode_text(struct location_encoder *encoder, const char *text, struct buffer *bytes)
{
	struct table *numbers = &encoder->text_numbers;
	uint64_t number = text ? table_get_number(numbers, (uintptr_t)text) : NO_TEXT;

	if (number || !text) {
		buffer_add_uleb(bytes, number);
		return;
	}
	table_put_number(numbers, (uintptr_t)text, FIRST_TEXT + numbers->count);
	buffer_add_uleb(bytes, SPELLED_TEXT);
	buffer_add(bytes, text, strlen(text) + 1);
}

static const char *decode_text(struct location_decoder *decoder, struct cursor *bytes)
{
	uint64_t number = cursor_uleb(bytes);

	if (number == NO_TEXT)
		return NULL;
	if (number == SPELLED_TEXT)
		return *PUSH(&decoder->texts) = cursor_string(bytes);
	if (number - FIRST_TEXT < decoder->texts.count)
		return decoder->texts.items[number - FIRST_TEXT];
	cursor_fail(bytes);
	return NULL;
}

void location_encode(struct location_encoder *encoder, const struct source_location *location,
		     struct buffer *bytes)
{
	buffer_add_uleb(bytes, location->function_start);
	buffer_add_uleb(bytes, location->count);
	for (size_t i = 0; i < location->count; i++) {
		const struct source_place *place = &location->places[i];

		encode_text(encoder, place->function, bytes);
		encode_text(encoder, encoder->omits_linkage_names ? NULL : place->linkage_name,
			    bytes);
		encode_text(encoder, place->file, bytes);
		buffer_add_uleb(bytes, place->line);
		buffer_add_uleb(bytes, place->start_line);
		buffer_add_uleb(bytes, place->discriminator);
	}
}

struct source_location location_decode(struct location_decoder *decoder, struct cursor *bytes,
				       struct arena *arena)
{
	uint64_t function_start = cursor_uleb(bytes);
	uint64_t count = cursor_uleb(bytes);

	if (count > MAX_PLACES) {
		cursor_fail(bytes);
		return (struct source_location){ 0 };
	}
	struct source_place *places = arena_allocate(arena, count, sizeof(*places));

	for (struct source_place *place = places; place < places + count; place++) {
		place->function = decode_text(decoder, bytes);
		place->linkage_name = decode_text(decoder, bytes);
		place->file = decode_text(decoder, bytes);
		place->line = (uint32_t)cursor_uleb(bytes);
		place->start_line = (uint32_t)cursor_uleb(bytes);
		place->discriminator = (uint32_t)cursor_uleb(bytes);
	}
	return (struct source_location){ places, count, function_start };
}
