#include "pushes.h"

#include "clickhouse/store.h"

enum { MARKS_PER_QUERY = 100 };

/*
 * A mark is dated by the first row of its push, which may lie long before the selection. FINAL is
 * costly, so a first query finds the times at which it is needed.
 */
static struct error *select_marks(struct clickhouse *client, const char *scope,
				  struct buffer *marks)
{
	const char *database = clickhouse_database(client);
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT min(time), max(time) FROM %s.samples "
			      "WHERE %s AND partial = %d GROUP BY partial",
			      database, scope, ROW_OF_UNFINISHED_PUSH));
	if (answer.size == 0)
		return NULL;

	struct cursor row = cursor_over(answer.bytes, answer.size);
	uint32_t first = cursor_u32(&row);
	uint32_t last = cursor_u32(&row);
	TRY(row_binary_check(&row));
	return clickhouse_select(
		client, marks,
		"SELECT service, host, last, period FROM %s.samples FINAL WHERE %s "
		"AND partial = %d AND time BETWEEN toDateTime(%u) AND toDateTime(%u)",
		database, scope, ROW_OF_UNFINISHED_PUSH, first, last);
}

static void add_mark_test(struct buffer *sql, struct cursor *marks)
{
	SCOPED(catalog) texts = { 0 };
	const char *service = row_binary_text(marks, &texts);
	const char *host = row_binary_text(marks, &texts);
	uint32_t last = cursor_u32(marks);
	uint32_t seconds = (uint32_t)cursor_u64(marks);

	buffer_printf(sql, " OR (time BETWEEN toDateTime(%u) AND toDateTime(%u) AND service = ",
		      last - seconds, last);
	sql_add_string(sql, service ? service : "");
	if (host) {
		buffer_add_text(sql, " AND host = ");
		sql_add_string(sql, host);
	}
	buffer_add_byte(sql, ')');
}

struct error *find_unfinished_push(struct clickhouse *client,
				   const struct pull_selection *selection, bool *found)
{
	SCOPED(buffer) answer = { 0 };
	uint64_t rows = 0;

	TRY(select_marks(client, selection->scope, &answer));
	for (struct cursor marks = cursor_over(answer.bytes, answer.size);
	     cursor_left(&marks) && !rows;) {
		SCOPED(buffer) tests = { 0 };

		for (int i = 0; i < MARKS_PER_QUERY && cursor_left(&marks); i++)
			add_mark_test(&tests, &marks);
		TRY(row_binary_check(&marks));
		TRY(clickhouse_select_number(
			client, &rows, "SELECT count() FROM %s.samples FINAL WHERE %s AND (0%s)",
			clickhouse_database(client), selection->condition, buffer_text(&tests)));
	}
	*found = rows > 0;
	return NULL;
}
