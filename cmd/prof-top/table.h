/* The parts that the printed views and the live one are made of. */
#pragma once

#include "page.h"
#include "ranking.h"

/* The columns of a table. Set `key`, zero the rest, and fit it to the rows that will be shown. */
struct table_columns {
	struct row_key key;
	size_t place_width; /* of the column that tells where each name is, or 0 for none */
	bool has_waits;
};

void table_columns_fit(struct table_columns *columns, struct row *const *rows, size_t count);

/* The command, the totals, and what limits trust in them. */
void add_heading(struct page *page);

void add_titles(struct page *page, const struct table_columns *columns);

/* A function, between its callers and callees if those have been worked out. */
void add_function(struct page *page, struct row *row);

/* `lead` stands before the name. */
void add_row(struct page *page, const struct table_columns *columns, enum style style,
	     const char *lead, const struct row *row);
