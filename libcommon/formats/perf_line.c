#include "formats/perf_line.h"

#include "base/clock.h"
#include "stream/model.h"

#define UNKNOWN "[unknown]"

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

/* Parses COMM PID/TID [CPU] from its end, since the name may hold anything. One id is the tid. */
static bool parse_thread(struct cursor text, struct perf_event_line *parts)
{
	struct cursor before = text;
	int32_t pid = UNKNOWN_ID;
	int32_t tid = UNKNOWN_ID;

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

static bool is_event_name(struct cursor word)
{
	return text_ends(word, ":") || text_begins(word, "PERF_RECORD_");
}

static void parse_after_time(struct cursor text, struct perf_event_line *parts)
{
	struct cursor after_first = text;
	bool is_number = text_to_decimal(text_take_word(&after_first), &parts->period);
	struct cursor after_second = after_first;
	struct cursor second = text_take_word(&after_second);
	uint64_t address;

	/* Otherwise the number is the address of a frame. */
	parts->has_period =
		is_number && (text_is_empty(second) || is_event_name(second) ||
			      (text_to_hex(second, &address) && !text_is_empty(after_second)));
	parts->rest = text = parts->has_period ? after_first : text;
	struct cursor event = text_take_word(&text);
	if (!is_event_name(event))
		return;
	text_take_suffix(&event, ":");
	parts->event = event;
	parts->rest = text;
}

/* Without a time between them, a number is the period only if an id precedes it. */
static bool parse_before_event(struct cursor text, struct perf_event_line *parts)
{
	struct cursor before = text;

	parts->has_period = text_to_decimal(text_take_last_word(&before), &parts->period) &&
			    parse_thread(before, parts) && !text_is_empty(parts->comm);
	return parts->has_period || parse_thread(text, parts);
}

bool perf_parse_event_line(struct cursor line, struct perf_event_line *parts)
{
	struct cursor rest = line;
	struct cursor before = line;

	*parts = (struct perf_event_line){ .event = cursor_over(NULL, 0),
					   .rest = cursor_over(NULL, 0) };
	while (!text_is_empty(rest)) {
		struct cursor word = text_take_word(&rest);

		if (!text_ends(word, ":"))
			continue;
		before.end = word.next;
		if (parse_time(word, &parts->time)) {
			parts->has_time = true;
			parse_thread(before, parts);
			parse_after_time(rest, parts);
			return true;
		}
		if (parse_before_event(before, parts) || text_is_empty(rest)) {
			text_take_suffix(&word, ":");
			parts->event = word;
			parts->rest = rest;
			return true;
		}
	}
	return parse_thread(line, parts) && !text_is_empty(parts->comm);
}

bool perf_parse_source_line(struct cursor line, struct perf_source_line *parts)
{
	uint64_t number = 0;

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

struct perf_frame_text perf_parse_frame_text(struct cursor text)
{
	struct perf_frame_text parts = { .module = take_module(&text) };
	struct cursor name = text;
	struct cursor offset = text_take_after_last(&name, '+');
	uint64_t number;

	if (!text_is_empty(name) && text_take_prefix(&offset, "0x") && text_to_hex(offset, &number))
		parts.symbol = name;
	else
		parts.symbol = text_is(text, UNKNOWN) ? cursor_over(NULL, 0) : text;
	parts.inlined = text_is(parts.module, "inlined");
	if (parts.inlined || text_is(parts.module, UNKNOWN) || text_is(parts.module, "unknown"))
		parts.module = cursor_over(NULL, 0);
	return parts;
}

struct cursor perf_event_without_modifiers(struct cursor event)
{
	struct cursor name = event;
	bool has_modifiers = text_consists_of(text_take_after_last(&name, ':'), "ukhIGHpPSDWeb");

	return has_modifiers && !text_is_empty(name) ? name : event;
}
