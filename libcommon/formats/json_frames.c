#include "formats/json_frames.h"

#include <stdlib.h>

#include "formats/json.h"
#include "formats/text.h"

/* About what a frame takes once it has been made, with its entries in the tables. */
enum { FRAME_SIZE = 320 };

struct json_frame {
	const char *name;
	const char *file;
	uint32_t line;
	uint32_t column;
	const uint64_t *count_on_line;
	const struct frame *made;
};

void json_frames_deinit(struct json_frames *frames)
{
	buffer_deinit(&frames->name);
	buffer_deinit(&frames->file);
	catalog_deinit(&frames->catalog);
	dictionary_deinit(&frames->known);
	dictionary_deinit(&frames->lines);
}

/* Turns "file:///my%20app.js" into the path of the file, which the views can then show. */
static void decode_file_url(struct buffer *file)
{
	struct cursor url = cursor_over(file->bytes, file->size);
	uint64_t byte;

	if (!text_begins(url, "file:///"))
		return;
	text_take_prefix(&url, "file://");
	for (file->size = 0; cursor_left(&url); file->bytes[file->size++] = (uint8_t)byte) {
		byte = cursor_u8(&url);
		if (byte == '%' && cursor_left(&url) >= 2 &&
		    text_to_hex(cursor_over(url.next, 2), &byte))
			cursor_bytes(&url, 2);
	}
}

static struct error *keep_text(struct json_frames *frames, struct buffer *text, const char **kept)
{
	size_t size = text->size;

	text->size = 0;
	if (size && memchr(text->bytes, '\0', size))
		return error_create("a name has a zero byte");
	*kept = catalog_text_from(&frames->catalog, (const char *)text->bytes, size);
	return NULL;
}

struct error *json_frames_add(struct json_frames *frames, double line, double column,
			      struct json_frame **result)
{
	struct json_frame draft = { 0 };

	/* The catalog cuts a long file name, such as a data: URL that holds a whole script. */
	if (frames->name.size > MAX_TEXT_SIZE)
		return error_advise(
			error_create("a name passes the limit of %d bytes", MAX_TEXT_SIZE),
			"Shorten it in the input; profpipe(7) lists the limits.");
	decode_file_url(&frames->file);
	TRY(keep_text(frames, &frames->name, &draft.name));
	TRY(keep_text(frames, &frames->file, &draft.file));
	json_to_index(line, &draft.line);
	json_to_index(column, &draft.column);

	union dictionary_value *known =
		DICTIONARY_AT(&frames->known, (uintptr_t)draft.name, (uintptr_t)draft.file,
			      draft.line, draft.column);

	if (!known->pointer) {
		union dictionary_value *on_line = DICTIONARY_AT(
			&frames->lines, (uintptr_t)draft.name, (uintptr_t)draft.file, draft.line);

		on_line->number++;
		draft.count_on_line = &on_line->number;
		known->pointer = arena_copy(&frames->known.arena, &draft, sizeof(draft));
	}
	*result = known->pointer;
	return NULL;
}

/* Minified scripts have many functions of one name on one line, which only a column tells apart. */
static char *name_function(const struct json_frames *frames, const struct json_frame *frame)
{
	bool needs_column = frames->has_start_lines && *frame->count_on_line > 1;

	if (frame->name && needs_column)
		return text_format("%s:%u:%u", frame->name, frame->line, frame->column);
	if (frame->name)
		return text_copy(frame->name);
	if (needs_column)
		return text_format("<anonymous:%u:%u>", frame->line, frame->column);
	return frame->line ? text_format("<anonymous:%u>", frame->line) : text_copy("<anonymous>");
}

const struct frame *json_frames_get(struct json_frames *frames, struct json_frame *frame)
{
	if (frame->made)
		return frame->made;
	AUTO_FREE char *name = name_function(frames, frame);
	struct symbol symbol = { .function = name, .file = frame->file };
	struct frame draft = { .symbols = &symbol, .symbol_count = 1, .kind = FRAME_SCRIPT };

	*(frames->has_start_lines ? &symbol.start_line : &symbol.line) = frame->line;
	if (!frame->file && !frame->line)
		draft.kind = is_marker_name(name) ? FRAME_MARKER : FRAME_NATIVE;
	frame->made = catalog_frame(&frames->catalog, &draft);
	return frame->made;
}

size_t json_frames_size(const struct json_frames *frames)
{
	return frames->catalog.arena.size + frames->known.arena.size + frames->lines.arena.size +
	       frames->known.entries.count * FRAME_SIZE;
}
