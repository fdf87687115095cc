#include "columns.h"

#include "base/json_writer.h"

void column_table_deinit(struct column_table *table)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		buffer_deinit(&table->columns[i]);
}

struct buffer *column_table_cell(struct column_table *table, size_t column)
{
	return json_add_key(&table->columns[column], NULL);
}

void column_table_set(struct column_table *table, size_t column, int64_t number)
{
	json_add_if_known(&table->columns[column], NULL, number, NO_VALUE);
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
	json_add_count(&output->buffer, "length", table->length);
	for (size_t i = 0; table->names[i]; i++) {
		json_add_array(json_new_line(&output->buffer), table->names[i], &table->columns[i]);
		TRY(output_drain(output));
	}
	json_close(&output->buffer, "}");
	return NULL;
}
