#include "text.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "listing.h"
#include "profile/summary.h"

enum { WIDEST_PLACE = 28, FEWEST_ROWS = 10, LINES_ROUND_TABLE = 8 };

/* The column before the names, which tells where each is. */
struct places {
	enum grouping grouping;
	size_t width; /* 0 if no row has a place */
};

/* The caller frees it. */
static char *place_of(const struct subject *subject, enum grouping grouping)
{
	if (subject->file && subject->line)
		return text_format("%s:%" PRIu32, basename(subject->file), subject->line);
	if (subject->file)
		return text_copy(basename(subject->file));
	return text_copy(subject->module && grouping != BY_MODULE ? basename(subject->module) : "");
}

static void widen_places(struct places *places, const struct rows *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *place = place_of(&rows->items[i]->subject, places->grouping);
		size_t width = text_width(place);

		if (width > 0 && width < strlen("module"))
			width = strlen("module");
		if (width > places->width)
			places->width = width < WIDEST_PLACE ? width : WIDEST_PLACE;
	}
}

static void add_place(struct page *page, const struct places *places, enum style style,
		      const char *place)
{
	size_t start = page->column;

	if (places->width == 0)
		return;
	page_add(page, style, place);
	page_move(page, start + places->width + 2, 1);
}

static void add_subject(struct page *page, const struct places *places, enum style style,
			const char *lead, const struct subject *subject)
{
	AUTO_FREE char *place = place_of(subject, places->grouping);

	add_place(page, places, STYLE_FAINT, place);
	page_add(page, STYLE_FAINT, lead);
	if (subject->function)
		page_add(page, style, subject->function);
	else
		page_add(page, style, subject->thread ? subject->thread_name : subject->module);
	if (subject->inlined)
		page_add(page, STYLE_FAINT, " (inlined)");
	page_end_line(page);
}

static void add_titles(struct page *page, const struct places *places)
{
	static const char *const names[] = { "function", "function", "module", "thread" };

	page_end_line(page);
	if (places->grouping == BY_THREAD)
		page_add_cost_title(page, "total");
	else
		page_add_tally_titles(page);
	add_place(page, places, STYLE_STRONG, places->grouping == BY_LINE ? "line" : "module");
	page_add(page, STYLE_STRONG, names[places->grouping]);
	page_end_line(page);
}

static void add_heading(struct page *page)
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

static struct error *write_table(struct page *page, const struct rows *rows, size_t count,
				 enum grouping grouping)
{
	struct places places = { grouping, 0 };

	widen_places(&places, rows, count);
	add_titles(page, &places);
	for (size_t i = 0; i < count; i++) {
		const struct row *row = rows->items[i];

		if (grouping == BY_THREAD)
			page_add_cost(page, row->tally.total);
		else
			page_add_tally(page, &row->tally);
		add_subject(page, &places, STYLE_PLAIN, "", &row->subject);
		TRY(output_drain(page->output));
	}
	return NULL;
}

static void add_calls(struct page *page, const struct places *places, const char *lead,
		      const struct rows *calls)
{
	for (size_t i = 0; i < calls->count; i++) {
		page_add_tally(page, &calls->items[i]->tally);
		add_subject(page, places, STYLE_PLAIN, lead, &calls->items[i]->subject);
	}
}

static void add_function(struct page *page, const struct rows *rows, size_t index)
{
	const struct row *row = rows->items[index];
	struct places places = { BY_FUNCTION, 0 };

	widen_places(&places, &(struct rows){ .items = rows->items + index }, 1);
	widen_places(&places, &row->callers, row->callers.count);
	widen_places(&places, &row->callees, row->callees.count);
	add_titles(page, &places);
	add_calls(page, &places, "  called by ", &row->callers);
	page_add_tally(page, &row->tally);
	add_subject(page, &places, STYLE_STRONG, "", &row->subject);
	add_calls(page, &places, "  calls ", &row->callees);
}

static struct error *write_functions(struct page *page, const struct rows *rows, size_t count,
				     const struct text_list *source_folders)
{
	SCOPED(source_files) files = { .folders = source_folders };

	for (size_t i = 0; i < count; i++) {
		add_function(page, rows, i);
		add_listing(page, &files, &rows->items[i]->lines);
		TRY(output_drain(page->output));
	}
	return NULL;
}

static uint64_t screenful(const struct page *page)
{
	if (page->height == 0)
		return 0;
	return page->height > FEWEST_ROWS + LINES_ROUND_TABLE ? page->height - LINES_ROUND_TABLE :
								FEWEST_ROWS;
}

struct error *write_text(const struct ranking *ranking, const struct top_options *options,
			 struct output *output)
{
	const struct rows *rows = &ranking->rows;
	bool in_detail = options->callers.text || options->source.text;
	SCOPED(page) page = { 0 };

	page_init(&page, ranking->profile, output);
	add_heading(&page);
	if (rows->count == 0)
		return NULL;

	size_t count =
		rows_within(rows, options->limit || in_detail ? options->limit : screenful(&page));
	if (in_detail)
		TRY(write_functions(&page, rows, count, &options->source_folders));
	else
		TRY(write_table(&page, rows, count, options->grouping));
	add_remainder(&page, rows, count);
	return NULL;
}
