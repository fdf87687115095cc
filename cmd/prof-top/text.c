#include "text.h"

#include "assembly.h"
#include "listing.h"
#include "table.h"

enum { FEWEST_ROWS = 10, LINES_ROUND_TABLE = 8 };

struct text_writer {
	const struct top_view *view;
	struct page page;
	struct source_files files;
};

static void text_writer_deinit(struct text_writer *writer)
{
	page_deinit(&writer->page);
	source_files_deinit(&writer->files);
}

static void add_remainder(struct page *page, const struct rows *rows, size_t shown)
{
	struct cost rest = { 0 };

	if (shown == rows->count)
		return;
	for (size_t i = shown; i < rows->count; i++)
		cost_add(&rest, rows->items[i]->tally.self);
	page_add_cost(page, rest);
	page_printf(page, STYLE_FAINT, "in %zu more; see --limit", rows->count - shown);
	page_end_line(page);
}

static struct error *write_table(struct text_writer *writer, const struct rows *rows, size_t count)
{
	struct table_columns columns = { .key = writer->view->options->by };

	table_columns_fit(&columns, rows->items, count);
	add_titles(&writer->page, &columns);
	for (size_t i = 0; i < count; i++) {
		add_row(&writer->page, &columns, STYLE_PLAIN, "", rows->items[i]);
		TRY(output_drain(writer->page.output));
	}
	return NULL;
}

static struct error *write_functions(struct text_writer *writer, const struct ranking *ranking,
				     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct row *row = ranking->rows.items[i];

		add_function(&writer->page, row);
		add_listing(&writer->page, &writer->files, &row->lines);
		if (writer->view->options->assembly.text)
			add_assembly(&writer->page, &writer->files, ranking, &row->subject,
				     writer->view->options->sysroot);
		TRY(output_drain(writer->page.output));
	}
	return NULL;
}

/* The tables of all sections share the screen. */
static uint64_t screenful(const struct text_writer *writer)
{
	size_t height = writer->page.height / writer->view->sections.count;

	if (writer->page.height == 0)
		return 0;
	return height > FEWEST_ROWS + LINES_ROUND_TABLE ? height - LINES_ROUND_TABLE : FEWEST_ROWS;
}

static void add_section_title(struct page *page, const struct top_section *section, const char *key)
{
	SCOPED(buffer) title = { 0 };

	stack_describe_label(section->stacks.items[0], key, &title);
	page_end_line(page);
	page_add_cost(page, section->cost);
	page_add(page, STYLE_STRONG, buffer_text(&title));
	page_end_line(page);
}

static struct error *write_section(struct text_writer *writer, const struct top_section *section)
{
	const struct top_options *options = writer->view->options;
	SCOPED(ranking) ranking;
	const struct rows *rows = &ranking.rows;
	bool in_detail = selecting_pattern(options) != NULL;

	top_view_rank(writer->view, section, &ranking);
	size_t count =
		rows_within(rows, options->limit || in_detail ? options->limit : screenful(writer));

	if (options->section_key && count > 0)
		add_section_title(&writer->page, section, options->section_key);
	TRY(in_detail ? write_functions(writer, &ranking, count) :
			write_table(writer, rows, count));
	add_remainder(&writer->page, rows, count);
	return NULL;
}

struct error *write_text(const struct top_view *view, struct output *output)
{
	SCOPED(text_writer) writer = { view, .files.folders = &view->options->source_folders };

	page_init(&writer.page, view->profile, output);
	add_heading(&writer.page);
	for (size_t i = 0; i < view->sections.count; i++)
		TRY(write_section(&writer, &view->sections.items[i]));
	return NULL;
}
