#include "runtimes/v8/outline.h"

#include <ctype.h>
#include <stdlib.h>

#include "formats/text.h"

enum { MAX_NESTING = 1024, MAX_POSITIONS = 1 << 20, MAX_PATTERN_SIZE = 1 << 14, NOT_ASCII = 0x80 };

/* Each slash of a crafted script could begin a search of MAX_PATTERN_SIZE that finds no end. */
enum { MAX_SEARCHED_IN_VAIN = 1 << 24 };

struct bracket {
	uint8_t closer;		/* '`' within a template */
	bool ends_condition;	/* as that of "if (", after which a statement begins */
	bool awaits_class;	/* the next brace within it opens a class... */
	struct span next_class; /* ...of this name */
	struct span class_name; /* if it is the body of a class */
};

struct scanner {
	struct outline *outline;
	struct cursor text;
	struct cursor tokens[3]; /* the latest first */
	bool follows_value;	 /* so a slash divides, and begins no regular expression */
	bool is_lost;
	size_t searched_in_vain; /* bytes, for the ends of regular expressions */
	size_t depth;
	struct bracket open[MAX_NESTING];
};

void outline_deinit(struct outline *outline)
{
	free(outline->lines.items);
	free(outline->anonymous.items);
	free(outline->class_edges.items);
	free(outline->class_names.items);
}

uint8_t outline_narrow(uint16_t unit)
{
	enum { NO_BREAK_SPACE = 0xa0, LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR, BOM = 0xfeff };

	if (unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR)
		return '\n';
	if (unit == NO_BREAK_SPACE || unit == BOM)
		return ' ';
	return (uint8_t)MIN(unit, NOT_ASCII);
}

bool outline_is_word(uint8_t byte)
{
	return isalnum(byte) || byte == '_' || byte == '$' || byte == '#' || byte == NOT_ASCII;
}

static bool add_position(struct positions *positions, size_t position)
{
	if (positions->count == MAX_POSITIONS)
		return false;
	*PUSH(positions) = (uint32_t)position;
	return true;
}

static uint8_t peek(struct cursor text)
{
	return cursor_u8(&text);
}

/* All pieces of the text share its start. */
static struct span span_of(struct cursor piece)
{
	return (struct span){ (uint32_t)cursor_offset(&piece), (uint32_t)cursor_left(&piece) };
}

static bool is_among(struct cursor word, const char *const *words)
{
	while (*words && !((uint8_t) * *words == peek(word) && text_is(word, *words)))
		words++;
	return *words;
}

/* Notes that a bracket has been opened or closed, within which lay the class `before`. */
static void add_edge(struct scanner *scanner, struct span before)
{
	struct outline *outline = scanner->outline;
	struct span name = scanner->open[scanner->depth].class_name;

	if (!name.size && !before.size)
		return;
	if (add_position(&outline->class_edges, cursor_offset(&scanner->text)))
		*PUSH(&outline->class_names) = name;
	else
		scanner->is_lost = true;
}

static void open_bracket(struct scanner *scanner, uint8_t closer)
{
	static const char *const conditions[] = { "if", "while", "for", NULL };
	struct bracket *outer = &scanner->open[scanner->depth];
	struct bracket inner = { .closer = closer,
				 .ends_condition = is_among(scanner->tokens[0], conditions) &&
						   !text_is(scanner->tokens[1], ".") };

	if (closer == '}' && outer->awaits_class) {
		inner.class_name = outer->next_class;
		outer->awaits_class = false;
	}
	if (scanner->depth + 1 < MAX_NESTING)
		scanner->open[++scanner->depth] = inner;
	else
		scanner->is_lost = true;
	add_edge(scanner, outer->class_name);
}

static void close_bracket(struct scanner *scanner, uint8_t closer)
{
	const struct bracket *inner = &scanner->open[scanner->depth];

	scanner->is_lost |= inner->closer != closer;
	scanner->follows_value = closer != '}' && !inner->ends_condition;
	scanner->depth -= scanner->depth > 0;
	add_edge(scanner, inner->class_name);
}

/* Passes the rest of a string, or of a template as far as its next "${". */
static void skip_string(struct scanner *scanner, uint8_t quote)
{
	for (uint8_t byte = 0; byte != quote && cursor_left(&scanner->text);) {
		byte = cursor_u8(&scanner->text);
		if (byte == '\\') {
			cursor_u8(&scanner->text);
		} else if (byte == '$' && quote == '`' && text_take_prefix(&scanner->text, "{")) {
			open_bracket(scanner, '`');
			scanner->follows_value = false;
			return;
		}
	}
	scanner->follows_value = true;
}

/* Passes the rest of a regular expression. Where none ends on the line, the slash was not one's. */
static void skip_pattern(struct scanner *scanner)
{
	struct cursor rest = scanner->text;
	bool is_in_set = false;

	if (scanner->searched_in_vain > MAX_SEARCHED_IN_VAIN) {
		scanner->is_lost = true;
		return;
	}
	for (size_t i = 0; i < MAX_PATTERN_SIZE && cursor_left(&rest) && peek(rest) != '\n'; i++) {
		uint8_t byte = cursor_u8(&rest);

		if (byte == '\\') {
			cursor_u8(&rest);
		} else if (byte == '[' || byte == ']') {
			is_in_set = byte == '[';
		} else if (byte == '/' && !is_in_set) {
			scanner->text = rest;
			scanner->follows_value = true;
			return;
		}
	}
	scanner->searched_in_vain += cursor_left(&scanner->text) - cursor_left(&rest);
}

static void skip_comment(struct scanner *scanner, const char *ending)
{
	struct cursor comment = scanner->text;
	const uint8_t *end = memmem(comment.next, cursor_left(&comment), ending, strlen(ending));

	comment.end = end ? end : comment.end;
	cursor_bytes(&scanner->text, cursor_left(&comment) + strlen(ending));
	if (text_take_prefix(&comment, "# sourceMappingURL=")) {
		text_trim(&comment);
		scanner->outline->map_url = span_of(comment);
	}
}

/* `token` follows the word "class". One without a name is called as what it is assigned to. */
static void expect_class(struct scanner *scanner, struct cursor token)
{
	struct bracket *bracket = &scanner->open[scanner->depth];

	if (text_is(scanner->tokens[1], ".") ||
	    !(outline_is_word(peek(token)) || peek(token) == '{'))
		return;
	bracket->awaits_class = true;
	bracket->next_class = (struct span){ 0 };
	if (peek(token) != '{' && !text_is(token, "extends"))
		bracket->next_class = span_of(token);
	else if (text_is(scanner->tokens[1], "=") && outline_is_word(peek(scanner->tokens[2])))
		bracket->next_class = span_of(scanner->tokens[2]);
}

static void scan_token(struct scanner *scanner, struct cursor token)
{
	static const char *const operators[] = { "return", "typeof", "case",  "do", "else",
						 "void",   "throw",  "yield", "in", "await",
						 "of",	   "delete", NULL };
	const struct cursor *before = scanner->tokens;
	bool followed_value = scanner->follows_value;
	uint8_t first = peek(token);

	if (text_is(before[0], "class"))
		expect_class(scanner, token);
	if (text_is(token, "=>") ||
	    (first == '(' && text_is(before[text_is(before[0], "*")], "function")))
		add_position(&scanner->outline->anonymous, cursor_offset(&token));
	scanner->follows_value = false;
	if (outline_is_word(first)) {
		scanner->follows_value = !is_among(token, operators) || text_is(before[0], ".");
	} else if (first == '(' || first == '[' || first == '{') {
		open_bracket(scanner, first == '(' ? ')' : first == '[' ? ']' : '}');
	} else if (first == '}' && scanner->open[scanner->depth].closer == '`') {
		close_bracket(scanner, '`');
		skip_string(scanner, '`');
	} else if (first == ')' || first == ']' || first == '}') {
		close_bracket(scanner, first);
	} else if (first == '"' || first == '\'' || first == '`') {
		skip_string(scanner, first);
	} else if (first == '/' && !followed_value) {
		skip_pattern(scanner);
	} else if (text_is(token, "++") || text_is(token, "--")) {
		scanner->follows_value = followed_value;
	}
}

/* A word, one of the pairs of signs that matter here, or else one sign. */
static struct cursor take_token(struct cursor *text)
{
	struct cursor token = *text;

	if (outline_is_word(peek(*text))) {
		while (outline_is_word(peek(*text)))
			cursor_u8(text);
	} else if (!text_take_prefix(text, "=>") && !text_take_prefix(text, "++") &&
		   !text_take_prefix(text, "--")) {
		cursor_u8(text);
	}
	token.end = text->next;
	return token;
}

static void find_lines(struct outline *outline, struct cursor text)
{
	add_position(&outline->lines, 0);
	while (cursor_left(&text)) {
		uint8_t byte = cursor_u8(&text);

		if (byte == '\n' || (byte == '\r' && peek(text) != '\n'))
			add_position(&outline->lines, cursor_offset(&text));
	}
}

void outline_scan(struct outline *outline, struct cursor text)
{
	AUTO_FREE struct scanner *scanner = memory_allocate(1, sizeof(*scanner));

	find_lines(outline, text);
	scanner->outline = outline;
	scanner->text = text;
	scanner->tokens[0] = scanner->tokens[1] = scanner->tokens[2] = text_over("");
	if (text_begins(text, "#!"))
		skip_comment(scanner, "\n");
	while (cursor_left(&scanner->text)) {
		if (isspace(peek(scanner->text))) {
			cursor_u8(&scanner->text);
		} else if (text_take_prefix(&scanner->text, "//")) {
			skip_comment(scanner, "\n");
		} else if (text_take_prefix(&scanner->text, "/*")) {
			skip_comment(scanner, "*/");
		} else {
			struct cursor token = take_token(&scanner->text);

			scan_token(scanner, token);
			scanner->tokens[2] = scanner->tokens[1];
			scanner->tokens[1] = scanner->tokens[0];
			scanner->tokens[0] = token;
		}
	}
	if (scanner->is_lost || scanner->depth)
		outline->class_edges.count = 0;
}

size_t outline_size(const struct outline *outline)
{
	return (outline->lines.count + outline->anonymous.count + outline->class_edges.count) *
		       sizeof(uint32_t) +
	       outline->class_names.count * sizeof(struct span);
}

/* How many are at `position` or before it. */
static size_t count_up_to(const struct positions *positions, uint32_t position)
{
	size_t low = 0;

	for (size_t high = positions->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (positions->items[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool outline_can_locate(const struct outline *outline, uint32_t position)
{
	const struct positions *lines = &outline->lines;

	return lines->count < MAX_POSITIONS ? lines->count :
					      position < lines->items[lines->count - 1];
}

struct text_place outline_locate(const struct outline *outline, uint32_t position)
{
	size_t line = count_up_to(&outline->lines, position) - 1;

	return (struct text_place){ (uint32_t)line, position - outline->lines.items[line] };
}

struct span outline_class(const struct outline *outline, uint32_t start)
{
	size_t count = count_up_to(&outline->class_edges, start);

	return count ? outline->class_names.items[count - 1] : (struct span){ 0 };
}

bool outline_shares_line(const struct outline *outline, uint32_t start)
{
	uint32_t line_start = start - outline_locate(outline, start).column;

	return start && (!line_start || count_up_to(&outline->anonymous, start - 1) >
						count_up_to(&outline->anonymous, line_start - 1));
}
