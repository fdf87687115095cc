/* The format's tables: objects with a JSON array for each column, and their `length`. */
#pragma once

#include "base/output.h"
#include "base/table.h"

enum { MAX_COLUMNS = 9, MILLISECOND_DECIMALS = 6 };

/* A number that is written as null. */
#define NO_VALUE INT64_MIN

/* How a column's values are written. Milliseconds are given as nanoseconds. */
enum column_form { AS_NUMBER, AS_BOOL, AS_UNSIGNED, AS_MILLISECONDS };

struct column_layout {
	const char *key; /* of the table */
	const char *names[MAX_COLUMNS + 1];
	enum column_form forms[MAX_COLUMNS];
};

/* Set `layout` and zero the rest. */
struct column_table {
	const struct column_layout *layout;
	struct buffer cells[MAX_COLUMNS];
	size_t length;
	struct table rows; /* for the user: the index of a row, plus one, by any key */
};

void column_table_deinit(struct column_table *table);

/* Adds a row, with a value for each column, and returns its index. */
int64_t column_table_add(struct column_table *table, const int64_t *values);
#define COLUMN_TABLE_ADD(table, ...) \
	column_table_add((table), (const int64_t[MAX_COLUMNS]){ __VA_ARGS__ })

/* Adds the table to the object that is open. Its own object is left open. */
MUST_CHECK struct error *column_table_write(const struct column_table *table,
					    struct output *output);
