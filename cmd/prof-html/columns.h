/* Long lists of numbers, packed small enough for a page. browser/columns.js unpacks them. */
#pragma once

#include "base/buffer.h"

/* A zeroed column is empty. */
struct number_column {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/*
 * Appends the JSON array [count, width, text]. The text is base64 of a zlib stream of `width`
 * planes: the lowest byte of every number, then the next byte of every number, and so on. Bytes
 * of one plane are alike, so they compress better than whole numbers would.
 */
void add_packed_column(struct buffer *json, const struct number_column *column);
