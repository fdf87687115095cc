#include "table.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "profile/summary.h"
#include "profile/title.h"

enum { WIDEST_PLACE = 28, LONGEST_COMMAND = 80 };

#define INLINED_MARK " (inlined)"
#define WAIT_COLUMNS "%7s %8s  "

static const char *place_title(enum grouping grouping)
{
	return grouping == BY_LINE ? "line" : grouping == BY_PROCESS ? "processes" : "module";
}

/* The caller frees it. */
static char *place_of(const struct row *row, enum grouping grouping)
{
	const struct subject *subject = &row->subject;

	if (row->process_count > 0)
		return text_format("%*zu", (int)strlen(place_title(grouping)), row->process_count);
	if (subject->file && subject->line)
		return text_format("%s:%" PRIu32, text_basename(subject->file), subject->line);
	if (subject->file)
		return text_copy(text_basename(subject->file));
	return text_copy(subject->module && grouping != BY_MODULE ? text_basename(subject->module) :
								    "");
}

void table_columns_fit(struct table_columns *columns, struct row *const *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *place = place_of(rows[i], columns->key.grouping);
		size_t width = text_width(place);

		columns->has_waits |= rows[i]->tally.waits.count > 0;
		if (width > 0 && width < strlen("module"))
			width = strlen("module");
		if (width > columns->place_width)
			columns->place_width = MIN(width, WIDEST_PLACE);
	}
}

static void add_place(struct page *page, const struct table_columns *columns, enum style style,
		      const char *place)
{
	size_t start = page->column;

	if (columns->place_width == 0)
		return;
	page_add(page, style, place);
	page_move(page, start + columns->place_width + 2, 1);
}

static void add_waits(struct page *page, struct wait_tally waits)
{
	SCOPED(buffer) count = { 0 };
	SCOPED(buffer) longest = { 0 };

	if (waits.count > 0) {
		quantity_add_count(&count, waits.count);
		quantity_add_weight(&longest, (double)waits.longest, UNIT_NANOSECONDS);
	}
	page_printf(page, STYLE_PLAIN, WAIT_COLUMNS, buffer_text(&count), buffer_text(&longest));
}

/* A program that ran once is followed by its command line. */
static void add_command(struct page *page, const struct row *row)
{
	const char *command = row->process_count == 1 ? row->process->command : NULL;
	SCOPED(buffer) line = { 0 };

	if (!command)
		return;
	title_add(&line, command);
	title_cut(&line, 0, LONGEST_COMMAND);
	page_printf(page, STYLE_FAINT, "  (%s)", buffer_text(&line));
}

void add_row(struct page *page, const struct table_columns *columns, enum style style,
	     const char *lead, const struct row *row)
{
	const struct subject *subject = &row->subject;
	AUTO_FREE char *place = place_of(row, columns->key.grouping);
	const char *mark = subject->inlined ? INLINED_MARK : "";

	if (groups_code(columns->key.grouping))
		page_add_tally(page, &row->tally);
	else
		page_add_cost(page, row->tally.total);
	if (columns->has_waits)
		add_waits(page, row->tally.waits);
	add_place(page, columns, STYLE_FAINT, place);
	page_add(page, STYLE_FAINT, lead);
	if (subject->function)
		page_add_function(page, style, subject->function->shown_name, strlen(mark));
	else
		page_add(page, style, subject->name ? subject->name : subject->module);
	page_add(page, STYLE_FAINT, mark);
	add_command(page, row);
	page_end_line(page);
}

void add_titles(struct page *page, const struct table_columns *columns)
{
	static const char *const names[] = {
		[BY_FUNCTION] = "function",   [BY_LINE] = "function",	[BY_MODULE] = "module",
		[BY_THREAD] = "thread",	      [BY_PROCESS] = "program", [BY_STATE] = "state",
		[BY_SYSCALL] = "system call",
	};
	enum grouping grouping = columns->key.grouping;

	page_end_line(page);
	if (groups_code(grouping))
		page_add_tally_titles(page);
	else
		page_add_cost_title(page, "total");
	if (columns->has_waits)
		page_printf(page, STYLE_STRONG, WAIT_COLUMNS, "waits", "longest");
	add_place(page, columns, STYLE_STRONG, place_title(grouping));
	page_add(page, STYLE_STRONG,
		 grouping == BY_LABEL ? columns->key.label_key : names[grouping]);
	page_end_line(page);
}

void add_function(struct page *page, struct row *row)
{
	struct table_columns columns = { .key.grouping = BY_FUNCTION };

	table_columns_fit(&columns, &row, 1);
	table_columns_fit(&columns, row->callers.items, row->callers.count);
	table_columns_fit(&columns, row->callees.items, row->callees.count);
	add_titles(page, &columns);
	for (size_t i = 0; i < row->callers.count; i++)
		add_row(page, &columns, STYLE_PLAIN, "  called by ", row->callers.items[i]);
	add_row(page, &columns, STYLE_STRONG, "", row);
	for (size_t i = 0; i < row->callees.count; i++)
		add_row(page, &columns, STYLE_PLAIN, "  calls ", row->callees.items[i]);
}

void add_heading(struct page *page)
{
	const struct profile *profile = page->profile;
	SCOPED(buffer) totals = { 0 };
	SCOPED(buffer) gaps = { 0 };

	if (profile->header.command) {
		page_add(page, STYLE_STRONG, profile->header.command);
		page_end_line(page);
	}
	profile_describe_totals(profile, &totals);
	if (profile->duration > 0) {
		buffer_add_text(&totals, ", recorded in ");
		quantity_add_weight(&totals, (double)profile->duration, UNIT_NANOSECONDS);
	}
	page_add_message(page, STYLE_PLAIN, buffer_text(&totals));
	profile_describe_gaps(profile, &gaps);
	if (gaps.size > 0)
		page_add_message(page, STYLE_WARM, buffer_text(&gaps));
}
