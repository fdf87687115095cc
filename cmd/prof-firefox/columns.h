/* The format's tables: objects with a JSON array for each column, and their `length`. */
#pragma once

#include "base/output.h"

enum { MAX_COLUMNS = 9 };

/* A number that is written as null. */
#define NO_VALUE INT64_MIN

/* Set `names`, which ends with NULL, and zero the rest. */
struct column_table {
	const char *const *names;
	struct buffer columns[MAX_COLUMNS];
	size_t length;
};

void column_table_deinit(struct column_table *table);

/* To add a row, append one JSON value to the cell of each column, and then end it. */
struct buffer *column_table_cell(struct column_table *table, size_t column);

/* Fills the cell of `column` with a number, or with null for NO_VALUE. */
void column_table_set(struct column_table *table, size_t column, int64_t number);

/* Returns the index of the row. */
int64_t column_table_end_row(struct column_table *table);

/* Adds a whole row of numbers, one for each column, and returns its index. */
int64_t column_table_add(struct column_table *table, const int64_t *numbers, size_t count);
#define COLUMN_TABLE_ADD(table, ...) \
	column_table_add((table), (const int64_t[]){ __VA_ARGS__ }, \
			 COUNT_OF(((const int64_t[]){ __VA_ARGS__ })))

/* Adds the table's members to the object that is open, and closes that. */
MUST_CHECK struct error *column_table_write(const struct column_table *table,
					    struct output *output);
