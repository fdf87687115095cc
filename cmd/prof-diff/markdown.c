/* GitHub's dialect, for a comment on a pull request. */
#include "base/escape.h"
#include "formats.h"

/* A comment holds 65,536 characters. */
enum { MAX_TABLE_SIZE = 60000 };

/* Appends printable text, with a backslash before each of `special`. */
static void add_escaped(struct buffer *document, const char *text, const char *special)
{
	SCOPED(buffer) printable = { 0 };

	escape_printable(&printable, text);
	for (const char *next = buffer_text(&printable); *next; next++) {
		if (strchr(special, *next))
			buffer_add_byte(document, '\\');
		buffer_add_byte(document, (uint8_t)*next);
	}
}

static void add_prose(struct buffer *document, const char *text)
{
	add_escaped(document, text, "\\`*_[]<>|&~#@!$");
}

/* A code span is literal, as long as its fence is longer than any run of backticks within. */
static void add_code(struct buffer *document, const char *text)
{
	SCOPED(buffer) fence = { 0 };

	buffer_add_byte(&fence, '`');
	for (const char *run = text; (run = strchr(run, '`'));) {
		size_t length = strspn(run, "`");

		while (fence.size <= length)
			buffer_add_byte(&fence, '`');
		run += length;
	}
	const char *padding = fence.size > 1 ? " " : "";
	buffer_printf(document, "%s%s", buffer_text(&fence), padding);
	add_escaped(document, text, "|");
	buffer_printf(document, "%s%s", padding, buffer_text(&fence));
}

static void add_row(struct buffer *document, const struct wording_row *row)
{
	buffer_printf(document, row->verdict == VERDICT_PASS ? "| %s" : "| **%s**",
		      row->cells[FINDING]);
	for (enum wording_column column = EFFECT; column < SUBJECT; column++) {
		buffer_add_text(document, " | ");
		add_prose(document, row->cells[column]);
	}
	buffer_add_text(document, " | ");
	add_code(document, row->cells[SUBJECT]);
	buffer_add_text(document, " | ");
	if (row->path)
		add_code(document, row->path);
	buffer_add_text(document, " |\n");
}

static void add_table(struct buffer *document, const struct wording *wording)
{
	for (enum wording_column column = FINDING; column < COLUMNS; column++)
		buffer_printf(document, "| %s ", column_names[column]);
	buffer_add_text(document, "| called by |\n|---|--:|--:|--:|--:|---|---|---|\n");
	for (size_t i = 0; i < wording->rows.count; i++) {
		size_t size = document->size;

		add_row(document, &wording->rows.items[i]);
		if (document->size > MAX_TABLE_SIZE) {
			document->size = size;
			buffer_printf(document, "\n%zu more rows are left out.\n",
				      wording->rows.count - i);
			break;
		}
	}
	buffer_add_byte(document, '\n');
}

static void add_paragraphs(struct buffer *document, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		add_prose(document, texts[i]);
		buffer_add_text(document, "\n\n");
	}
}

void write_markdown(const struct wording *wording, struct buffer *document)
{
	const struct gate_result *result = wording->result;

	buffer_printf(document, "### %s\n\n", wording->headline);
	add_paragraphs(document, result->doubts.items, result->doubts.count);
	if (wording->rows.count)
		add_table(document, wording);
	add_paragraphs(document, result->notes.items, result->notes.count);
	buffer_printf(document, "%s\n", wording->basis);
}
