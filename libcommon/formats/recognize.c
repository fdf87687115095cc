#include "formats/recognize.h"

#include <errno.h>

#include "formats/json.h"
#include "formats/other_formats.h"
#include "formats/perf_columns.h"
#include "formats/perf_line.h"
#include "formats/protobuf.h"
#include "stream/format.h"
#include "stream/model.h"

/* Enough for the header that perf prints on a large machine. */
enum { LOOK_AHEAD = 1 << 20, BINARY_LOOK_AHEAD = 4096, LAST_PPROF_FIELD = 31 };

#define FORMATS_REMEDY \
	"Give it a stream, folded stacks, the text of perf script, or a profile of pprof, V8 or " \
	"speedscope."

struct error *input_is_empty(void)
{
	struct error *error = error_create("the input is empty");

	error->code = ENODATA;
	return error_advise(error, "Check that the command that was to write it succeeded.");
}

/* Text has no bytes as low as the tags and lengths of a profile. */
static bool has_binary_bytes(struct cursor start)
{
	while (cursor_left(&start) > 0)
		if (cursor_u8(&start) < '\t')
			return true;
	return false;
}

/* pprof has no magic number, but its first few fields must make sense. */
static bool begins_as_pprof(struct cursor window)
{
	struct protobuf_field field;

	for (int i = 0; i < 3; i++) {
		if (!protobuf_next(&window, &field) || field.number > LAST_PPROF_FIELD)
			return false;
		if (field.type != WIRE_BYTES &&
		    (field.type != WIRE_VARINT || field.number <= PPROF_STRING))
			return false;
	}
	return true;
}

/* The next line that is not blank, a comment or one of perf's own records, or empty text. */
static struct cursor take_content(struct cursor *text)
{
	while (!text_is_empty(*text)) {
		struct cursor line = text_take_line(text);

		if (!text_is_empty(line) && !text_begins(line, "#") &&
		    !text_begins(line, "PERF_RECORD_"))
			return line;
	}
	return *text;
}

static bool ends_in_count(struct cursor line)
{
	return text_consists_of(text_take_last_word(&line), "0123456789.eE+-");
}

/* " 5" is none: it is how other tools write samples that have no stack. */
static bool is_frame_line(struct cursor line)
{
	struct cursor text = line;
	uint64_t address;

	if (!text_take_hex(&text, &address))
		return false;
	return text_begins(line, "\t") ? !ends_in_count(text) :
					 text_begins(line, " ") && !ends_in_count(line);
}

static bool has_address_column(struct cursor line)
{
	struct cursor frame = perf_take_frame_column(&line);

	text_take_word(&frame);
	return !text_is_empty(frame) && !text_consists_of(frame, "0123456789") &&
	       !memchr(line.next, ';', cursor_left(&line));
}

/* What is not plainly perf's is left to the reader of folded stacks, which names the bad line. */
static enum input_format recognize_text(struct cursor text)
{
	struct cursor first = take_content(&text);
	struct cursor second = take_content(&text);
	struct perf_event_line line;

	if (text_is_empty(first) || is_frame_line(first) || is_frame_line(second))
		return FROM_PERF;
	if (!perf_parse_event_line(first, &line))
		return FROM_FOLDED;
	if (ends_in_count(first))
		return (line.has_time && line.tid != UNKNOWN_ID) || has_address_column(first) ?
			       FROM_PERF :
			       FROM_FOLDED;
	return FROM_PERF;
}

static struct error *refuse_binary(void)
{
	return error_advise(
		error_create(
			"not a profile: binary data of an unknown kind, or damaged at offset 0"),
		FORMATS_REMEDY);
}

struct error *format_recognize(struct source *source, enum input_format *format)
{
	struct cursor window;

	*format = FROM_STREAM;
	TRY(source_peek(source, STREAM_MAGIC_SIZE, &window));
	if (stream_recognize(window) || (text_is_empty(window) && source_is_cut(source)))
		return NULL;
	TRY(source_peek(source, LOOK_AHEAD, &window));
	TRY(refuse_other_format(source, window));
	*format = FROM_JSON;
	if (json_recognize(window))
		return NULL;
	size_t size = cursor_left(&window);
	if (has_binary_bytes(cursor_over(window.next,
					 size < BINARY_LOOK_AHEAD ? size : BINARY_LOOK_AHEAD))) {
		*format = FROM_PPROF;
		return begins_as_pprof(window) ? NULL : refuse_binary();
	}
	*format = recognize_text(window);
	text_take_prefix(&window, BYTE_ORDER_MARK);
	text_trim(&window);
	return text_is_empty(window) && size < LOOK_AHEAD ? input_is_empty() : NULL;
}
