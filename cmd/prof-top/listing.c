#include "annotate.h"

#include <errno.h>
#include <inttypes.h>

enum { CONTEXT = 3, TAB_STOP = 8 };

/* The rows of one file, as they are being shown. */
struct listing {
	struct page *page;
	const struct source_file *file; /* NULL if it cannot be read */
	uint64_t next;			/* the first line not yet passed; 0 before any */
	int number_width;
};

void add_source_text(struct page *page, enum style style, struct source_line line)
{
	SCOPED(buffer) text = { 0 };
	size_t column = 0;

	for (size_t i = 0; i < line.size; i++) {
		uint8_t byte = line.bytes[i];

		if (byte == '\t') {
			size_t step = TAB_STOP - column % TAB_STOP;

			buffer_printf(&text, "%*s", (int)step, "");
			column += step;
		} else if (byte == '\0') {
			buffer_add_text(&text, "\\x00");
		} else {
			buffer_add_byte(&text, byte);
			column += !continues_character((char)byte);
		}
	}
	page_add(page, style, buffer_text(&text));
}

/* `tally` is NULL for a line that is only context. */
static void add_line(struct listing *listing, uint64_t number, const struct tally *tally)
{
	struct page *page = listing->page;

	if (listing->file && listing->next && number > listing->next) {
		page_add_tally(page, &(struct tally){ 0 });
		page_printf(page, STYLE_FAINT, "%*s", listing->number_width, ":");
		page_end_line(page);
	}
	page_add_tally(page, tally ? tally : &(struct tally){ 0 });
	page_printf(page, STYLE_FAINT, "%*" PRIu64, listing->number_width, number);
	page_move(page, 0, 2);
	if (listing->file && number <= listing->file->line_count)
		add_source_text(page, tally ? STYLE_STRONG : STYLE_PLAIN,
				source_file_line(listing->file, number));
	else if (listing->file)
		page_add(page, STYLE_WARM, "(past the end of the file)");
	page_end_line(page);
	listing->next = number + 1;
}

/* Adds those lines from `first` to `last` that the file has, and that have not been passed. */
static void add_context(struct listing *listing, uint64_t first, uint64_t last)
{
	for (uint64_t number = MAX(first, listing->next);
	     listing->file && number <= last && number <= listing->file->line_count; number++)
		add_line(listing, number, NULL);
}

static void add_note(struct page *page, enum style style, const struct tally *tally,
		     const char *note)
{
	page_add_tally(page, tally);
	page_add(page, style, note);
	page_end_line(page);
}

static void add_rows(struct listing *listing, struct row *const *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t line = rows[i]->subject.line, start = rows[i]->subject.start_line;
		uint64_t first = line > CONTEXT ? line - CONTEXT : 1;
		uint64_t following = i + 1 < count ? rows[i + 1]->subject.line : UINT64_MAX;

		if (line == 0) {
			add_note(listing->page, STYLE_FAINT, &rows[i]->tally, "(no line is known)");
			continue;
		}
		if (start && start <= line) {
			add_context(listing, start,
				    start + CONTEXT < line ? start + CONTEXT : line - 1);
			first = MAX(first, start);
		}
		add_context(listing, first, line - 1);
		add_line(listing, line, &rows[i]->tally);
		add_context(listing, line + 1,
			    line + CONTEXT < following ? line + CONTEXT : following - 1);
	}
}

static void add_file(struct page *page, struct row *const *rows, size_t count)
{
	const struct subject *last = &rows[count - 1]->subject;
	struct listing listing = { page, .number_width = 1 };
	int64_t recorded = page->profile->header.wall_origin;

	for (uint64_t number = (uint64_t)last->line + CONTEXT; number >= 10; number /= 10)
		listing.number_width++;
	page_end_line(page);
	if (!last->file) {
		add_note(page, STYLE_FAINT, &rows[0]->tally, "(no source file is known)");
		return;
	}
	AUTO(error) error = source_files_find(&page->files, last->file, &listing.file);
	page_add_message(page, error ? STYLE_WARM : STYLE_FAINT,
			 error ? error->message : listing.file->path);
	if (error && error->code == ENOENT)
		page_add_message(page, STYLE_FAINT,
				 "If it is elsewhere, name its folder with --source-dir.");
	if (!error && recorded > 0 && listing.file->modified > recorded / 1000000000)
		page_add_message(
			page, STYLE_WARM,
			"This file is newer than the recording, so its lines may have moved.");
	add_rows(&listing, rows, count);
}

void add_listing(struct page *page, const struct rows *lines)
{
	for (size_t first = 0, end = 0; first < lines->count; first = end) {
		/* The profile holds each path once. */
		while (end < lines->count &&
		       lines->items[end]->subject.file == lines->items[first]->subject.file)
			end++;
		add_file(page, lines->items + first, end - first);
	}
}
