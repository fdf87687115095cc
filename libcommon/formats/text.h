/* Lines of text as people save them, and the words in a line. A piece of text is a cursor. */
#pragma once

#include "base/source.h"

enum { MAX_LINE_SIZE = 16 << 20 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Set `source`, make `window` empty text, and zero the rest. */
struct line_reader {
	struct source *source;
	struct cursor window; /* what follows the latest line */
	size_t look_ahead;    /* 0 or 1; if 1, `window` is empty only at the end of the input */
	uint64_t number;      /* of the latest line, from 1; 0 again at the end */
};

/*
 * Sets `line` to the next one that is not blank, or to empty text at the end. It is valid until the
 * next call. An unfinished line at the end of compressed data that was cut is left out.
 */
MUST_CHECK struct error *line_reader_next(struct line_reader *reader, struct cursor *line);

/* Takes one line, or all that is left, without a byte-order mark before it or space after it. */
struct cursor text_take_line(struct cursor *text);

/* Returns an error if `text` has a byte that no line of text has. */
MUST_CHECK struct error *text_check(struct cursor text);

/* NULL gives empty text. */
static inline struct cursor text_over(const char *string)
{
	return cursor_over(string, string ? strlen(string) : 0);
}

static inline bool text_is_empty(struct cursor text)
{
	return text.next == text.end;
}

static inline bool text_begins(struct cursor text, const char *prefix)
{
	return cursor_left(&text) >= strlen(prefix) && !memcmp(text.next, prefix, strlen(prefix));
}

static inline bool text_ends(struct cursor text, const char *suffix)
{
	return cursor_left(&text) >= strlen(suffix) &&
	       !memcmp(text.end - strlen(suffix), suffix, strlen(suffix));
}

static inline bool text_is(struct cursor text, const char *whole)
{
	return cursor_left(&text) == strlen(whole) && text_begins(text, whole);
}

static inline bool text_equals(struct cursor first, struct cursor second)
{
	return cursor_left(&first) == cursor_left(&second) &&
	       (text_is_empty(first) || !memcmp(first.next, second.next, cursor_left(&first)));
}

/* These remove what they look for, if it is there. */
static inline bool text_take_prefix(struct cursor *text, const char *prefix)
{
	return text_begins(*text, prefix) && cursor_bytes(text, strlen(prefix));
}

static inline bool text_take_suffix(struct cursor *text, const char *suffix)
{
	if (!text_ends(*text, suffix))
		return false;
	text->end -= strlen(suffix);
	return true;
}

/* Removes the space at both ends. */
void text_trim(struct cursor *text);

/* These remove a word from one end, with the space round it. */
struct cursor text_take_word(struct cursor *text);
struct cursor text_take_last_word(struct cursor *text);

/* Remove what stands before the first `separator`, or after the last, and that too; or else all. */
struct cursor text_take_until(struct cursor *text, char separator);
struct cursor text_take_after_last(struct cursor *text, char separator);

/* Whether the text is not empty and has only bytes of `set`. */
bool text_consists_of(struct cursor text, const char *set);

/* Removes the first word if it is a hexadecimal number that fits, as text_take_word() would. */
bool text_take_hex(struct cursor *text, uint64_t *number);

/* Whether the whole text is a number that fits. There is no sign or prefix. */
bool text_to_decimal(struct cursor text, uint64_t *number);
bool text_to_hex(struct cursor text, uint64_t *number);
