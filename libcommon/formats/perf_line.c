/*
 * `perf script -F` can print optional fields round a sample's address. None of them is kept:
 *
 *     ... EVENT: trace addr data_src weight   IP SYMBOL (MODULE)   regs brstack insn phys_addr ...
 *
 * The address is told from other numbers by its column, which is 17 wide with the space before it.
 */
#include "formats/perf_line.h"

#include "base/clock.h"
#include "stream/model.h"

#define UNKNOWN "[unknown]"
#define DIGITS "0123456789"

/* The least widths that perf gives its columns. */
enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, TID_WIDTH = 5 };

enum { MAX_DIGITS_IN_NAME = 2 };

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

/* Whether `word`, which lies within `line`, fills a column that is as wide as an address. */
static bool is_address_column(struct cursor line, struct cursor word)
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

/* Removes the fields that follow the symbol and module. */
static void drop_trailing_fields(struct cursor *line)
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

		if (is_address_column(*line, word)) {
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
	drop_trailing_fields(&line);
	return text_is_empty(line);
}

static bool parse_time(struct cursor word, int64_t *time)
{
	uint64_t seconds;
	uint64_t fraction;

	if (!text_take_suffix(&word, ":") ||
	    !text_to_decimal(text_take_until(&word, '.'), &seconds) ||
	    !text_to_decimal(word, &fraction) || cursor_left(&word) > 9 ||
	    seconds >= MAX_TIME / SECOND)
		return false;
	for (size_t places = cursor_left(&word); places < 9; places++)
		fraction *= 10;
	*time = (int64_t)(seconds * SECOND + fraction);
	return true;
}

static bool parse_id(struct cursor word, int32_t *id)
{
	uint64_t number;

	if (text_is(word, "-1"))
		*id = UNKNOWN_ID;
	else if (text_to_decimal(word, &number) && number <= INT32_MAX)
		*id = (int32_t)number;
	else
		return false;
	return true;
}

static bool is_cpu(struct cursor word)
{
	return text_take_prefix(&word, "[") && text_take_suffix(&word, "]") &&
	       text_consists_of(word, "0123456789-");
}

/* Removes the field tod from the end: "2024-01-01 12:00:19.944113". */
static void drop_date(struct cursor *text)
{
	struct cursor before = *text;
	struct cursor time = text_take_last_word(&before);
	struct cursor date = text_take_last_word(&before);

	if (cursor_left(&date) == 10 && text_consists_of(date, "0123456789-") &&
	    text_consists_of(time, "0123456789:."))
		text->end = date.next;
}

/* Removes the field misc from the end. Its letters are padded to six columns, and a name is not. */
static void drop_misc(struct cursor *text)
{
	struct cursor before = *text;
	struct cursor word = text_take_last_word(&before);

	if (text_consists_of(word, "KUHGg") && cursor_left(&word) == 1 &&
	    text->end - word.next >= 6)
		text->end = word.next;
}

/* Parses what stands before the time from its end, since the name may hold anything. */
static bool parse_thread(struct cursor text, struct perf_event_line *parts)
{
	int32_t pid = UNKNOWN_ID;
	int32_t tid = UNKNOWN_ID; /* a single id is the tid */

	drop_date(&text);
	drop_misc(&text);
	struct cursor before = text;
	if (is_cpu(text_take_last_word(&before)))
		text = before;
	before = text;
	struct cursor ids = text_take_last_word(&before);
	bool has_id = parse_id(text_take_after_last(&ids, '/'), &tid) &&
		      (text_is_empty(ids) || parse_id(ids, &pid));

	parts->comm = has_id ? before : text;
	text_trim(&parts->comm);
	parts->pid = has_id ? pid : UNKNOWN_ID;
	parts->tid = has_id ? tid : UNKNOWN_ID;
	return has_id;
}

/* Removes the event's name from the start, if it is there. It may have spaces, as "raw 0x1a8:". */
static struct cursor take_event(struct cursor *text)
{
	struct cursor rest = *text;
	struct cursor word = text_take_word(&rest);
	struct cursor event = word;

	if (is_hex(word))
		return cursor_over(NULL, 0);
	while (!text_take_suffix(&word, ":") && !text_begins(word, "PERF_RECORD_")) {
		if (text_is_empty(rest) || memchr(word.next, '=', cursor_left(&word)))
			return cursor_over(NULL, 0);
		word = text_take_word(&rest);
	}
	event.end = word.end;
	*text = rest;
	return event;
}

/* Text that has been retyped has no columns, and there the frame is all that follows the event. */
static struct cursor find_frame(struct cursor line, struct cursor rest)
{
	struct cursor frame = text_is_empty(rest) ? rest : perf_take_frame_column(&line);

	return !text_is_empty(frame) && frame.next >= rest.next ? frame : rest;
}

static void parse_after_time(struct cursor line, struct cursor text, struct perf_event_line *parts)
{
	struct cursor after_first = text;
	struct cursor first = text_take_word(&after_first);
	struct cursor after_second = after_first;
	struct cursor second = text_take_word(&after_second);
	struct cursor after_event = after_first;

	/* A number that is no period is the address of a frame or of data. */
	parts->has_period =
		text_to_decimal(first, &parts->period) &&
		(text_is_empty(second) || text_ends(second, ":") ||
		 (!is_address_column(line, first) &&
		  (!text_is_empty(take_event(&after_event)) || is_address_column(line, second) ||
		   (is_hex(second) && !text_is_empty(after_second)))));
	if (parts->has_period)
		text = after_first;
	parts->event = take_event(&text);
	parts->frame = find_frame(line, text);
}

/*
 * Whether the last word of `text`, with no time before it, is the period. perf gives that a wide
 * column. Text that has lost its columns is ambiguous: "app 1234 250000" is taken to end in a
 * period, but "worker 1 19408" in a tid, since the number that ends a name is seldom long.
 */
static bool ends_in_period(struct cursor text)
{
	struct perf_event_line thread;
	struct cursor before = text;
	struct cursor last = text_take_last_word(&before);
	size_t width = column_width(text, last);

	if (width >= PERIOD_WIDTH)
		return true;
	if (width != cursor_left(&last) + 1 || !parse_thread(before, &thread) ||
	    text_is_empty(thread.comm))
		return false;

	struct cursor id = text_take_last_word(&before);

	return width <= TID_WIDTH || cursor_left(&id) > MAX_DIGITS_IN_NAME;
}

static bool parse_before_event(struct cursor text, struct perf_event_line *parts)
{
	struct cursor before = text;
	struct cursor last = text_take_last_word(&before);

	before.end = last.next;
	parts->has_period = text_to_decimal(last, &parts->period) && ends_in_period(text);
	return parse_thread(parts->has_period ? before : text, parts) || parts->has_period;
}

/* A line with neither a time nor an event. */
static bool parse_bare_line(struct cursor line, struct perf_event_line *parts)
{
	struct cursor head = line;

	parts->frame = perf_take_frame_column(&head);
	while (!text_is_empty(perf_take_frame_column(&head)))
		; /* the fields addr and weight */
	if (!text_is_empty(parts->frame)) {
		while (*head.end == ' ') /* the padding of misc, which the frame ends */
			head.end++;
		parse_before_event(head, parts);
		return !text_is_empty(parts->comm) || parts->tid != UNKNOWN_ID;
	}
	return parse_before_event(line, parts) && !text_is_empty(parts->comm);
}

bool perf_parse_event_line(struct cursor line, struct perf_event_line *parts)
{
	if (!text_ends(line, ":"))
		drop_trailing_fields(&line);
	struct cursor rest = line;
	struct cursor before = line;

	*parts = (struct perf_event_line){ .event = cursor_over(NULL, 0),
					   .frame = cursor_over(NULL, 0) };
	while (!text_is_empty(rest)) {
		struct cursor word = text_take_word(&rest);
		struct cursor after = rest;

		if (!text_ends(word, ":"))
			continue;
		before.end = word.next;
		if (parse_time(word, &parts->time)) {
			parts->has_time = true;
			parse_thread(before, parts);
			parse_after_time(line, rest, parts);
			return true;
		}
		if (parse_before_event(before, parts) || text_is_empty(rest) ||
		    is_address_column(line, text_take_word(&after))) {
			text_take_suffix(&word, ":");
			parts->event = word;
			parts->frame = find_frame(line, rest);
			return true;
		}
	}
	return parse_bare_line(line, parts);
}

bool perf_parse_source_line(struct cursor line, struct perf_source_line *parts)
{
	uint64_t number = 0;

	drop_trailing_fields(&line);
	if (!text_take_prefix(&line, "  ") || text_begins(line, " "))
		return false;
	*parts = (struct perf_source_line){ cursor_over(NULL, 0), 0,
					    text_take_suffix(&line, " (inlined)") };
	if (text_ends(line, "]")) /* MODULE[ADDRESS], for want of better */
		return true;
	if (!text_to_decimal(text_take_after_last(&line, ':'), &number) || number > UINT32_MAX)
		return false;
	if (!text_is(line, "??"))
		parts->file = line;
	parts->line = (uint32_t)number;
	return true;
}

/* Where the parenthesis opens that closes at the end of `text`, or NULL. */
static const uint8_t *find_opening(struct cursor text)
{
	size_t depth = 0;

	for (const uint8_t *next = text.end; next-- > text.next;) {
		depth += *next == ')';
		if (*next == '(' && --depth == 0)
			return next == text.next || next[-1] == ' ' ? next : NULL;
	}
	return NULL;
}

/* Both names and paths hold parentheses, and those of a path need not even match. */
static struct cursor take_module(struct cursor *text)
{
	if (!text_ends(*text, ")"))
		return cursor_over(NULL, 0);
	const uint8_t *opening = find_opening(*text);
	bool certain = opening &&
		       (opening[1] == '/' || opening[1] == '[' || text_ends(*text, "(inlined)"));
	const uint8_t *path = certain ? NULL : memmem(text->next, cursor_left(text), " (/", 3);

	opening = path ? path + 1 : opening;
	if (!opening)
		return cursor_over(NULL, 0);
	struct cursor module = cursor_over(opening + 1, (size_t)(text->end - opening) - 2);
	text->end = opening;
	text_trim(text);
	return module;
}

/* Removes "+0x1f" from the end. */
static bool drop_offset(struct cursor *text)
{
	struct cursor name = *text;
	struct cursor offset = text_take_after_last(&name, '+');

	if (text_is_empty(name) || !text_take_prefix(&offset, "0x") || !is_hex(offset))
		return false;
	*text = name;
	return true;
}

struct perf_frame_text perf_parse_frame_text(struct cursor text)
{
	struct perf_frame_text parts = { .module = take_module(&text) };

	drop_offset(&parts.module); /* the field dsoff */
	parts.symbol = !drop_offset(&text) && text_is(text, UNKNOWN) ? cursor_over(NULL, 0) : text;
	parts.inlined = text_is(parts.module, "inlined");
	if (parts.inlined || text_is(parts.module, UNKNOWN) || text_is(parts.module, "unknown"))
		parts.module = cursor_over(NULL, 0);
	return parts;
}
