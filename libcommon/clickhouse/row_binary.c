#include "clickhouse/row_binary.h"

#include <stdlib.h>

void row_list_deinit(struct row_list *rows)
{
	buffer_deinit(&rows->bytes);
	free(rows->ends.items);
	*rows = (struct row_list){ .target = rows->target };
}

void row_list_end_row(struct row_list *rows)
{
	*PUSH(&rows->ends) = rows->bytes.size;
}

void row_list_truncate(struct row_list *rows, size_t count)
{
	rows->ends.count = count;
	rows->bytes.size = count ? rows->ends.items[count - 1] : 0;
}

void row_binary_add_text(struct buffer *row, const char *text)
{
	buffer_add_sized(row, text, text ? strlen(text) : 0);
}

void row_binary_add_labels(struct buffer *row, const struct label_set *labels)
{
	size_t count = labels ? labels->count : 0;

	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		row_binary_add_text(row, labels->labels[i].key);
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		row_binary_add_text(row, labels->labels[i].value);
}

size_t row_binary_length(struct cursor *row, size_t limit)
{
	uint64_t length = cursor_uleb(row);

	if (length > limit || length > cursor_left(row))
		cursor_fail(row);
	return row->failed ? 0 : (size_t)length;
}

const char *row_binary_text(struct cursor *row, struct catalog *catalog)
{
	size_t size = row_binary_length(row, SIZE_MAX);
	const char *bytes = (const char *)cursor_bytes(row, size);

	if (memchr(bytes, 0, size))
		cursor_fail(row);
	return row->failed ? NULL : catalog_text_from(catalog, bytes, size);
}

const struct label_set *row_binary_labels(struct cursor *row, struct catalog *catalog)
{
	struct label labels[MAX_LABELS];
	size_t count = row_binary_length(row, MAX_LABELS);

	for (size_t i = 0; i < count; i++)
		labels[i].key = row_binary_text(row, catalog);
	if (cursor_uleb(row) != count)
		cursor_fail(row);
	for (size_t i = 0; i < count; i++)
		labels[i].value = row_binary_text(row, catalog);
	return catalog_labels(catalog, labels, count);
}

uint8_t row_binary_enum(struct cursor *row, uint8_t limit)
{
	uint8_t value = cursor_u8(row);

	if (value > limit)
		cursor_fail(row);
	return row->failed ? 0 : value;
}

struct error *row_binary_check(const struct cursor *answer)
{
	if (!answer->failed)
		return NULL;
	return error_advise(error_create("the server's answer is malformed or cut short"),
			    "Check that --url names ClickHouse's HTTP interface.");
}
