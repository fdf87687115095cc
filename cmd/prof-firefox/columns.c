#include "columns.h"

#include "base/json_writer.h"
#include "profile/spans.h"

void column_table_deinit(struct column_table *table)
{
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		buffer_deinit(&table->cells[i]);
	table_deinit(&table->rows);
}

int64_t column_table_add(struct column_table *table, const int64_t *values)
{
	for (size_t i = 0; table->layout->names[i]; i++) {
		enum column_form form = table->layout->forms[i];
		struct buffer *cells = &table->cells[i];

		if (form == AS_NUMBER)
			json_add_if_known(cells, NULL, values[i], NO_VALUE);
		else if (form == AS_BOOL)
			json_add_bool(cells, NULL, values[i]);
		else if (form == AS_UNSIGNED)
			json_add_count(cells, NULL, (uint64_t)values[i]);
		else
			add_scaled_time(json_add_key(cells, NULL), (uint64_t)values[i],
					MILLISECOND_DECIMALS);
	}
	return (int64_t)table->length++;
}

struct error *column_table_write(const struct column_table *table, struct output *output)
{
	json_open(json_new_line(&output->buffer), table->layout->key, '{');
	json_add_count(&output->buffer, "length", table->length);
	for (size_t i = 0; table->layout->names[i]; i++) {
		json_add_array(json_new_line(&output->buffer), table->layout->names[i],
			       &table->cells[i]);
		TRY(output_drain(output));
	}
	return NULL;
}
