/* A view for people: a table, callers and callees, or annotated source or instructions. */
#include "annotate.h"
#include "table.h"
#include "view.h"

enum { FEWEST_ROWS = 10, LINES_ROUND_TABLE = 8 };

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

/* The tables of all sections share the screen. */
static uint64_t screenful(const struct page *page, const struct top_view *view)
{
	size_t height = page->height / view->sections.count;

	if (page->height == 0)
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

static struct error *write_section(struct page *page, const struct top_view *view,
				   const struct top_section *section)
{
	const struct top_options *options = view->options;
	struct table_columns columns = { .key = options->by };
	bool is_table = !selecting_pattern(options);
	SCOPED(ranking) ranking;
	const struct rows *rows = &ranking.rows;

	top_view_rank(view, section, &ranking);
	size_t count = rows_within(rows, options->limit ?: is_table ? screenful(page, view) : 0);

	if (options->section_key && count > 0)
		add_section_title(page, section, options->section_key);
	if (is_table) {
		table_columns_fit(&columns, rows->items, count);
		add_titles(page, &columns);
	}
	for (size_t i = 0; i < count; i++) {
		struct row *row = rows->items[i];

		if (is_table)
			add_row(page, &columns, STYLE_PLAIN, "", row);
		else
			add_function(page, row);
		add_listing(page, &row->lines);
		if (options->assembly.text)
			add_assembly(page, &section->stacks, row->subject.function,
				     options->sysroot);
		TRY(output_drain(page->output));
	}
	add_remainder(page, rows, count);
	return NULL;
}

struct error *write_text(const struct top_view *view, struct output *output)
{
	SCOPED(page) page;

	page_init(&page, view->profile, output);
	page.files.folders = &view->options->source_folders;
	add_heading(&page);
	for (size_t i = 0; i < view->sections.count; i++)
		TRY(write_section(&page, view, &view->sections.items[i]));
	return NULL;
}
