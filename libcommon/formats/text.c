#include "formats/text.h"

static bool is_space(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static void trim_end(struct cursor *text)
{
	const uint8_t *end = text->end;

	while (end > text->next && is_space(end[-1]))
		end--;
	text->end = end;
}

static void trim_start(struct cursor *text)
{
	const uint8_t *next = text->next;

	while (next < text->end && is_space(*next))
		next++;
	text->next = next;
}

static struct cursor between(const uint8_t *start, const uint8_t *end)
{
	return (struct cursor){ .start = start, .next = start, .end = end };
}

/* Writes in place, since copying a cursor that has just been changed stalls the processor. */
static inline void take_line(struct cursor *text, struct cursor *line)
{
	const uint8_t *newline = memchr(text->next, '\n', cursor_left(text));

	*line = between(text->next, newline ? newline : text->end);
	text->next = newline ? newline + 1 : text->end;
	text_take_prefix(line, BYTE_ORDER_MARK); /* after cat(1), later lines have one too */
	trim_end(line);
}

struct cursor text_take_line(struct cursor *text)
{
	struct cursor line;

	take_line(text, &line);
	return line;
}

/* Reads on until the window has a whole line and the look-ahead, or all that there is. */
static struct error *refill(struct line_reader *reader)
{
	struct cursor *window = &reader->window;

	source_consume(reader->source, cursor_offset(window));
	for (size_t size = 0;;) {
		size_t wanted = size + 1 + reader->look_ahead;

		TRY(source_peek(reader->source, wanted, window));
		const uint8_t *newline =
			memchr(window->next + size, '\n', cursor_left(window) - size);
		bool at_end = cursor_left(window) < wanted;

		size = (size_t)((newline ? newline : window->end) - window->next);
		if (size > MAX_LINE_SIZE)
			return error_advise(error_create("it passes the limit of %d MiB for a line",
							 MAX_LINE_SIZE >> 20),
					    "Check that the file is a profile.");
		if (at_end && !newline && source_is_cut(reader->source)) {
			source_consume(reader->source, size);
			*window = cursor_over(NULL, 0);
		}
		if (at_end || cursor_left(window) > size + reader->look_ahead)
			return NULL;
	}
}

struct error *line_reader_next(struct line_reader *reader, struct cursor *line)
{
	struct cursor *window = &reader->window;

	do {
		const uint8_t *start = window->next;

		reader->number++;
		take_line(window, line);
		if (!text_is_empty(*window))
			continue;
		window->next = start; /* the window's last line may be unfinished */
		TRY(refill(reader));
		if (text_is_empty(*window))
			reader->number = 0;
		take_line(window, line);
	} while (text_is_empty(*line) && reader->number > 0);
	return NULL;
}

struct error *text_check(struct cursor text)
{
	if (memchr(text.next, '\0', cursor_left(&text)))
		return error_advise(error_create("it has a zero byte, so it is no text"),
				    "Give files of different formats as separate arguments.");
	if (memchr(text.next, '\r', cursor_left(&text)))
		return error_advise(
			error_create("it has a carriage return in the middle"),
			"If that ends the file's lines, convert it: tr '\\r' '\\n' <FILE");
	return NULL;
}

void text_trim(struct cursor *text)
{
	trim_start(text);
	trim_end(text);
}

struct cursor text_take_word(struct cursor *text)
{
	trim_start(text);
	const uint8_t *start = text->next;
	const uint8_t *end = start;

	while (end < text->end && !is_space(*end))
		end++;
	text->next = end;
	trim_start(text);
	return between(start, end);
}

struct cursor text_take_last_word(struct cursor *text)
{
	trim_end(text);
	const uint8_t *end = text->end;
	const uint8_t *start = end;

	while (start > text->next && !is_space(start[-1]))
		start--;
	text->end = start;
	trim_end(text);
	return between(start, end);
}

struct cursor text_take_until(struct cursor *text, char separator)
{
	const uint8_t *found = memchr(text->next, separator, cursor_left(text));
	struct cursor taken = between(text->next, found ? found : text->end);

	text->next = found ? found + 1 : text->end;
	return taken;
}

struct cursor text_take_after_last(struct cursor *text, char separator)
{
	const uint8_t *found = memrchr(text->next, separator, cursor_left(text));
	struct cursor taken = between(found ? found + 1 : text->next, text->end);

	text->end = found ? found : text->next;
	return taken;
}

bool text_consists_of(struct cursor text, const char *set)
{
	for (const uint8_t *next = text.next; next < text.end; next++)
		if (!*next || !strchr(set, *next))
			return false;
	return !text_is_empty(text);
}

bool text_to_decimal(struct cursor text, uint64_t *number)
{
	uint64_t value = 0;

	for (const uint8_t *next = text.next; next < text.end; next++)
		if (*next < '0' || *next > '9' || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *next - '0', &value))
			return false;
	*number = value;
	return !text_is_empty(text);
}

bool text_take_hex(struct cursor *text, uint64_t *number)
{
	/* One more than each digit's value. Addresses are random, so a table beats any branch. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['A'] = 11,
		12,	   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	struct cursor rest = *text;
	uint64_t value = 0;

	trim_start(&rest);
	const uint8_t *start = rest.next;

	for (; rest.next < rest.end && digits[*rest.next]; rest.next++)
		value = value << 4 | (digits[*rest.next] - 1U);
	if (rest.next == start || rest.next - start > 2 * (ptrdiff_t)sizeof(value) ||
	    (rest.next < rest.end && !is_space(*rest.next)))
		return false;
	trim_start(&rest);
	text->next = rest.next;
	*number = value;
	return true;
}

bool text_to_hex(struct cursor text, uint64_t *number)
{
	return !text_is_empty(text) && !is_space(*text.next) && text_take_hex(&text, number) &&
	       text_is_empty(text);
}
