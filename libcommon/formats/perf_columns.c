#include "formats/perf_columns.h"

#define DIGITS "0123456789"

enum { ADDRESS_WIDTH = 16 };

/* With the spaces before it. */
static size_t column_width(struct cursor line, struct cursor word)
{
	const uint8_t *start = word.next;

	while (start > line.next && start[-1] == ' ')
		start--;
	return (size_t)(word.end - start);
}

static bool is_hex(struct cursor word)
{
	uint64_t number;

	return text_to_hex(word, &number);
}

bool perf_is_address_column(struct cursor line, struct cursor word)
{
	return column_width(line, word) > ADDRESS_WIDTH && is_hex(word);
}

/* FROM/TO/P/-/-/CYCLES, whose flags tell of prediction, transaction and abort. */
static bool is_branch(struct cursor word)
{
	for (const uint8_t *next = word.next; word.end - next >= 7; next++)
		if (next[0] == '/' && strchr("PM-", next[1]) && next[2] == '/' &&
		    strchr("X-", next[3]) && next[4] == '/' && strchr("A-", next[5]) &&
		    next[6] == '/')
			return true;
	return false;
}

static bool begins_trailing_field(struct cursor word)
{
	return text_is(word, "insn:") || text_is(word, "ilen:") || text_is(word, "IPC:") ||
	       (text_take_prefix(&word, "ABI:") && text_consists_of(word, DIGITS)) ||
	       is_branch(word);
}

static bool is_page_size(struct cursor word)
{
	return text_is(word, "N/A") ||
	       ((text_take_suffix(&word, "K") || text_take_suffix(&word, "M") ||
		 text_take_suffix(&word, "G")) &&
		text_consists_of(word, DIGITS));
}

/* Makes the line end where the text before `word` does. */
static void cut_before(struct cursor *line, struct cursor word)
{
	line->end = word.next;
	while (line->end > line->next && (line->end[-1] == ' ' || line->end[-1] == '\t'))
		line->end--;
}

void perf_drop_trailing_fields(struct cursor *line)
{
	struct cursor rest = *line;

	while (!text_is_empty(rest)) {
		struct cursor word = text_take_word(&rest);

		if (word.next > line->next && begins_trailing_field(word)) {
			cut_before(line, word);
			break;
		}
	}
	for (;;) {
		rest = *line;
		struct cursor word = text_take_last_word(&rest);
		bool is_physical_address =
			is_hex(word) && column_width(*line, word) == ADDRESS_WIDTH;

		if (word.next == line->next || !(is_physical_address || is_page_size(word)))
			return;
		cut_before(line, word);
	}
}

struct cursor perf_take_frame_column(struct cursor *line)
{
	for (struct cursor before = *line; !text_is_empty(before);) {
		struct cursor word = text_take_last_word(&before);

		if (perf_is_address_column(*line, word)) {
			struct cursor frame =
				cursor_over(word.next, (size_t)(line->end - word.next));

			cut_before(line, word);
			return frame;
		}
	}
	return cursor_over(NULL, 0);
}

/* brstackinsn prints "\tSYMBOL+OFFSET:", "\tADDRESS\tINSTRUCTION" and "\t... REMARK". */
static bool is_disassembly(struct cursor line)
{
	return text_take_prefix(&line, "\t") &&
	       ((cursor_left(&line) > ADDRESS_WIDTH && line.next[ADDRESS_WIDTH] == '\t') ||
		text_begins(line, "...") || (text_ends(line, ":") && !text_begins(line, " ")));
}

bool perf_is_detail_line(struct cursor line)
{
	if (text_take_prefix(&line, "|")) /* srccode */
		return text_consists_of(text_take_word(&line), DIGITS);
	if (!text_begins(line, " "))
		return is_disassembly(line) || text_begins(line, "PERF_RECORD_");
	perf_drop_trailing_fields(&line);
	return text_is_empty(line);
}
