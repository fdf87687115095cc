#include "columns.h"

void column_table_deinit(struct column_table *table)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		buffer_deinit(&table->columns[i]);
}

struct buffer *column_table_cell(struct column_table *table, size_t column)
{
	if (table->length > 0)
		buffer_add_byte(&table->columns[column], ',');
	return &table->columns[column];
}

void column_table_set(struct column_table *table, size_t column, int64_t number)
{
	struct buffer *cell = column_table_cell(table, column);

	if (number == NO_VALUE) {
		buffer_add_text(cell, "null");
		return;
	}
	if (number < 0)
		buffer_add_byte(cell, '-');
	buffer_add_digits(cell, (uint64_t)(number < 0 ? -number : number), 10, 1);
}

int64_t column_table_end_row(struct column_table *table)
{
	return (int64_t)table->length++;
}

int64_t column_table_add(struct column_table *table, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		column_table_set(table, i, numbers[i]);
	return column_table_end_row(table);
}

struct error *column_table_write(const struct column_table *table, struct output *output)
{
	buffer_printf(&output->buffer, "\"length\":%zu", table->length);
	for (size_t i = 0; table->names[i]; i++) {
		buffer_printf(&output->buffer, ",\n\"%s\":[", table->names[i]);
		buffer_add(&output->buffer, table->columns[i].bytes, table->columns[i].size);
		buffer_add_byte(&output->buffer, ']');
		TRY(output_drain(output));
	}
	return NULL;
}
