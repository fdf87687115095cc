#include "base/escape.h"
#include "formats.h"

static bool is_numeric(enum wording_column column)
{
	return column > FINDING && column < METRIC;
}

static void add_cells(struct buffer *document, const char *const *cells, const int *widths)
{
	SCOPED(buffer) line = { 0 };

	for (enum wording_column column = FINDING; column < SUBJECT; column++)
		buffer_printf(&line, is_numeric(column) ? "%*s  " : "%-*s  ", widths[column],
			      cells[column]);
	buffer_add_text(&line, cells[SUBJECT]);
	escape_printable(document, buffer_text(&line));
	buffer_add_byte(document, '\n');
}

static void add_table(struct buffer *document, const struct wording *wording)
{
	int widths[SUBJECT];

	for (enum wording_column column = FINDING; column < SUBJECT; column++) {
		widths[column] = (int)strlen(column_names[column]);
		for (size_t i = 0; i < wording->rows.count; i++) {
			int width = (int)strlen(wording->rows.items[i].cells[column]);

			widths[column] = MAX(width, widths[column]);
		}
	}
	add_cells(document, column_names, widths);
	for (size_t i = 0; i < wording->rows.count; i++) {
		const struct wording_row *row = &wording->rows.items[i];

		add_cells(document, row->cells, widths);
		if (row->path) {
			buffer_printf(document, "%*scalled by ", widths[FINDING] + 2, "");
			escape_printable(document, row->path);
			buffer_add_byte(document, '\n');
		}
	}
	buffer_add_byte(document, '\n');
}

static void add_lines(struct buffer *document, const char *const *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		escape_printable(document, lines[i]);
		buffer_add_byte(document, '\n');
	}
}

void write_text(const struct wording *wording, struct buffer *document)
{
	const struct gate_result *result = wording->result;

	add_lines(document, &wording->headline, 1);
	add_lines(document, result->doubts.items, result->doubts.count);
	buffer_add_byte(document, '\n');
	if (wording->rows.count)
		add_table(document, wording);
	add_lines(document, &wording->basis, 1);
	add_lines(document, result->notes.items, result->notes.count);
}
