/*
 * ClickHouse's RowBinary format. Numbers are little-endian, as buffer_add_fixed() and the cursor
 * have them. A string or an array begins with its length in LEB128. Bad input fails the cursor.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "stream/catalog.h"

/* Rows to insert. Append one to `bytes`, and then call row_list_end_row(). */
struct row_list {
	const char *target; /* "TABLE (COLUMN, ...)" */
	struct buffer bytes;
	LIST_OF(size_t) ends;
};

/* Leaves the list empty, ready for use. */
void row_list_deinit(struct row_list *rows);

void row_list_end_row(struct row_list *rows);

/* Drops all rows but the first `count`. */
void row_list_truncate(struct row_list *rows, size_t count);

/* NULL is written as "". */
void row_binary_add_text(struct buffer *row, const char *text);

/* Two arrays of strings, the keys and the values. `labels` may be NULL. */
void row_binary_add_labels(struct buffer *row, const struct label_set *labels);

/* The length of a string or an array, which may be at most `limit`. */
size_t row_binary_length(struct cursor *row, size_t limit);

/* A string, kept in the catalog; NULL if it is empty. */
const char *row_binary_text(struct cursor *row, struct catalog *catalog);

const struct label_set *row_binary_labels(struct cursor *row, struct catalog *catalog);

/* An Enum8 or a UInt8, which may be at most `limit`. */
uint8_t row_binary_enum(struct cursor *row, uint8_t limit);

/* Returns an error if reading an answer has failed. */
MUST_CHECK struct error *row_binary_check(const struct cursor *answer);
