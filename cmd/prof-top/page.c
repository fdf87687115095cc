#include "page.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/units.h"
#include "profile/short_names.h"
#include "profile/summary.h"

enum { SHARE_WIDTH = sizeof("100.0%") - 1, GAP = 2, NARROWEST_TO_CUT = 60, NARROWEST_NAME = 12 };

#define CUT_MARK "..."

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += !continues_character(*text);
	return width;
}

/* The heading names the unit, so an amount repeats it only if it is scaled, as "ms" or "MiB". */
static const char *spell_amount(struct page *page, uint64_t weight)
{
	const char *unit = page->profile->header.unit;
	bool scales = !strcmp(unit, UNIT_NANOSECONDS) || !strcmp(unit, UNIT_BYTES);

	page->scratch.size = 0;
	if (!profile_is_weighted(page->profile)) {
		quantity_add_count(&page->scratch, weight);
	} else {
		quantity_add_weight(&page->scratch, (double)weight, scales ? unit : "");
		page->scratch.size -= !scales;
	}
	return buffer_text(&page->scratch);
}

static int widest_amount(struct page *page)
{
	uint64_t whole = page->profile->totals.weight;
	size_t widest = strlen(spell_amount(page, whole));

	for (uint64_t part = whole; part > 0; part /= 2) {
		size_t width = strlen(spell_amount(page, part));

		widest = MAX(width, widest);
	}
	return (int)widest;
}

void page_init(struct page *page, const struct profile *profile, struct output *output)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	struct winsize size = { 0 };

	*page = (struct page){ .output = output, .profile = profile };
	page->amount_width = widest_amount(page);
	if (!output || ioctl(output->descriptor, TIOCGWINSZ, &size) != 0)
		return;
	page->width = size.ws_col >= NARROWEST_TO_CUT ? size.ws_col : 0;
	page->height = size.ws_row;
	page->coloured = !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0;
}

void page_deinit(struct page *page)
{
	source_files_deinit(&page->files);
	free(page->sorted_names);
	buffer_deinit(&page->piece);
	buffer_deinit(&page->scratch);
}

static void put(struct page *page, enum style style, const char *text)
{
	static const char *const codes[] = {
		[STYLE_STRONG] = "\033[1m",
		[STYLE_FAINT] = "\033[2m",
		[STYLE_WARM] = "\033[33m",
		[STYLE_HOT] = "\033[1;31m",
	};

	if (page->paint)
		page->paint(page, style, text);
	else if (page->coloured && style != STYLE_PLAIN)
		buffer_printf(&page->output->buffer, "%s%s\033[m", codes[style], text);
	else
		buffer_add_text(&page->output->buffer, text);
}

/* Shortens the piece that ends the line to what there is room for. */
static void cut_to_fit(struct page *page)
{
	struct buffer *piece = &page->piece;

	while (piece->size > 0 && page->column + strlen(CUT_MARK) > page->width)
		page->column -= !continues_character((char)piece->bytes[--piece->size]);
	if (page->column + strlen(CUT_MARK) <= page->width)
		buffer_add_text(piece, CUT_MARK);
	page->full = true;
}

void page_add(struct page *page, enum style style, const char *text)
{
	if (page->full || !*text)
		return;
	page->piece.size = 0;
	buffer_printf(&page->piece, "%*s", (int)page->pending_spaces, "");
	escape_printable(&page->piece, text);
	page->column += text_width(buffer_text(&page->piece)) - page->pending_spaces;
	page->pending_spaces = 0;
	if (page->width && page->column > page->width)
		cut_to_fit(page);
	put(page, style, buffer_text(&page->piece));
}

/* Where the last "::" outside all brackets ends, or 0. */
static size_t last_scope_end(const char *name)
{
	size_t end = 0;
	int depth = 0;

	for (size_t i = 0; name[i]; i++) {
		depth += (name[i] == '<' || name[i] == '(') - (name[i] == '>' || name[i] == ')');
		if (depth == 0 && name[i] == ':' && name[i + 1] == ':')
			end = i + 2;
	}
	return end;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_names(struct page *page)
{
	size_t count = page->profile->functions.count;
	const char **names = memory_allocate(count, sizeof(*names));

	for (size_t i = 0; i < count; i++)
		names[i] = page->profile->functions.items[i]->shown_name;
	SORT(names, count, compare_names);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || strcmp(names[i], names[page->name_count - 1]) != 0)
			names[page->name_count++] = names[i];
	page->sorted_names = names;
}

/*
 * The offset of the part of a name that a cut must keep: where it first differs from the name most
 * like it, or where its last scope ends, whichever is later.
 */
static size_t focus_of(struct page *page, const char *name)
{
	if (!page->sorted_names)
		sort_names(page);

	const char **sorted = page->sorted_names;
	const char **found =
		bsearch(&name, sorted, page->name_count, sizeof(*sorted), compare_names);
	size_t focus = last_scope_end(name);

	if (found && found > sorted)
		focus = MAX(focus, common_prefix_length(name, found[-1]));
	if (found && found + 1 < sorted + page->name_count)
		focus = MAX(focus, common_prefix_length(name, found[1]));
	return focus;
}

void page_add_function(struct page *page, enum style style, const char *shown, size_t reserve)
{
	size_t taken = page->column + reserve;
	size_t room = page->width > taken ? page->width - taken : 0;

	if (room < NARROWEST_NAME || text_width(shown) <= room) {
		page_add(page, style, shown);
		return;
	}
	/* The name's start gets a third of the room, and the focus the rest. */
	size_t head = room / 3, tail = room - head - strlen(CUT_MARK);
	size_t focus = focus_of(page, shown), length = strlen(shown);
	size_t resume = focus > tail / 3 ? focus - tail / 3 : 0;

	if (resume > length - tail)
		resume = length - tail;
	if (resume <= head + strlen(CUT_MARK))
		page_add(page, style, shown);
	else
		page_printf(page, style, "%.*s" CUT_MARK "%s", (int)character_start(shown, head),
			    shown, shown + character_start(shown, resume));
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	page_add(page, style, text);
}

void page_move(struct page *page, size_t column, size_t at_least)
{
	size_t step = column > page->column + at_least ? column - page->column : at_least;

	page->column += step;
	page->pending_spaces += step;
}

static enum style heat_of(uint64_t weight, uint64_t whole)
{
	double share = (double)weight / (double)whole;

	return share >= 0.1 ? STYLE_HOT : share >= 0.02 ? STYLE_WARM : STYLE_PLAIN;
}

static int cost_width(const struct page *page)
{
	return SHARE_WIDTH + 1 + page->amount_width;
}

void page_add_cost(struct page *page, struct cost cost)
{
	uint64_t whole = page->profile->totals.weight;
	size_t end = page->column + (size_t)cost_width(page);

	if (cost.weight > 0) {
		page->scratch.size = 0;
		quantity_add_share(&page->scratch, (double)cost.weight, (double)whole);
		page_printf(page, heat_of(cost.weight, whole), "%*s", SHARE_WIDTH,
			    buffer_text(&page->scratch));
		page_printf(page, STYLE_PLAIN, " %*s", page->amount_width,
			    spell_amount(page, cost.weight));
	}
	page_move(page, end + GAP, 1);
}

void page_add_cost_title(struct page *page, const char *title)
{
	size_t end = page->column + (size_t)cost_width(page);

	page_printf(page, STYLE_STRONG, "%*s", SHARE_WIDTH, title);
	page_move(page, end + GAP, 1);
}

void page_add_tally(struct page *page, const struct tally *tally)
{
	page_add_cost(page, tally->self);
	page_add_cost(page, tally->total);
}

void page_add_tally_titles(struct page *page)
{
	page_add_cost_title(page, "self");
	page_add_cost_title(page, "total");
}

void page_end_line(struct page *page)
{
	put(page, STYLE_PLAIN, "\n");
	page->column = page->pending_spaces = 0;
	page->full = false;
}

void page_add_message(struct page *page, enum style style, const char *text)
{
	size_t width = page->width;

	page->width = 0;
	page_add(page, style, text);
	page_end_line(page);
	page->width = width;
}
