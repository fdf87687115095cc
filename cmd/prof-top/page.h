/* Lines of costs and names. On a terminal they are coloured, and cut at its edge. */
#pragma once

#include "base/escape.h"
#include "base/output.h"
#include "profile/costs.h"
#include "profile/source_files.h"

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_WARM, STYLE_HOT };

struct page {
	struct output *output; /* NULL if `paint` is set */
	/* Takes each piece of printable text, and "\n" after each line, in place of the output. */
	void (*paint)(struct page *page, enum style style, const char *text);
	const struct profile *profile;
	const char **sorted_names; /* the shown name of each function, once one has had to be cut */
	size_t name_count;
	struct source_files files; /* a page that shows source sets their `folders` */
	size_t width;		   /* of the terminal, or 0 */
	size_t height;		   /* likewise */
	bool coloured;
	size_t column;	       /* where the line has got to */
	size_t pending_spaces; /* written only if text follows them */
	bool full;	       /* the line has been cut */
	int amount_width;
	struct buffer piece;
	struct buffer scratch;
};

/* Without an `output`, the caller then sets `paint` and the size. */
void page_init(struct page *page, const struct profile *profile, struct output *output);
void page_deinit(struct page *page);

/* Adds any text, made printable. */
void page_add(struct page *page, enum style style, const char *text);
void page_printf(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Adds a function's name, and leaves `reserve` columns. A cut keeps what tells it from others. */
void page_add_function(struct page *page, enum style style, const char *shown, size_t reserve);

/* Moves right to `column`, or by `at_least` spaces if that is further. */
void page_move(struct page *page, size_t column, size_t at_least);

/* A share of the profile and an amount, always of one width; and the title above them. */
void page_add_cost(struct page *page, struct cost cost);
void page_add_cost_title(struct page *page, const char *title);

/* The same for self and total. */
void page_add_tally(struct page *page, const struct tally *tally);
void page_add_tally_titles(struct page *page);

void page_end_line(struct page *page);

/* Adds a line of its own, which is never cut. */
void page_add_message(struct page *page, enum style style, const char *text);

/* How many characters UTF-8 text has. */
size_t text_width(const char *text);
