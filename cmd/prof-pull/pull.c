#include "pull.h"

#include <inttypes.h>
#include <stdlib.h>

#include "answers.h"
#include "base/cli.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "clickhouse/store.h"

/* Fits the 256 KiB that a server allows for the text of a query by default. */
enum { IDS_PER_QUERY = 10000 };

typedef struct error *answer_reader(struct pull_answers *answers, struct cursor rows);

/*
 * FINAL drops the copies that repeated pushes have left. They may differ in host and labels, so the
 * condition must not be a PREWHERE, which would apply first.
 */
static struct error *select_sums(struct clickhouse *client, const struct pull_query *query,
				 const char *condition, uint32_t origin, struct buffer *answer)
{
	static const struct {
		const char *columns;
		const char *keys;
	} groupings[] = {
		[BY_NOTHING] = { "'', toInt32(-1)", "" },
		[BY_HOST] = { "host, toInt32(-1)", "host, " },
		[BY_PROCESS] = { "host, pid", "host, pid, " },
	};
	int64_t step = query->step / SECOND;
	AUTO_FREE char *offset =
		step ? text_format("intDiv(greatest(toInt64(time) - %u, 0), %" PRId64
				   ") * %" PRId64,
				   origin, step, step) :
		       text_copy("0");
	AUTO_FREE char *keys = text_format("%s%scontext, stack", step ? "step, " : "",
					   groupings[query->grouping].keys);

	return clickhouse_select(
		client, answer,
		"SELECT toUInt32(%s) AS step, %s, context, stack, sum(stack_count), "
		"sum(stack_weight) FROM %s.samples FINAL ARRAY JOIN stacks AS stack, "
		"counts AS stack_count, weights AS stack_weight WHERE %s GROUP BY %s ORDER BY %s",
		offset, groupings[query->grouping].columns, clickhouse_database(client), condition,
		keys, keys);
}

static int compare_ids(const void *first, const void *second)
{
	uint64_t left = *(const uint64_t *)first;
	uint64_t right = *(const uint64_t *)second;

	return (left > right) - (left < right);
}

/* Asks in order of id, so that each query reads another part of the table. */
static struct error *look_up(struct clickhouse *client, const char *columns, const char *table,
			     struct row_ids *ids, answer_reader *read_rows,
			     struct pull_answers *answers)
{
	SCOPED(buffer) list = { 0 };
	SCOPED(buffer) answer = { 0 };

	if (ids->count)
		qsort(ids->items, ids->count, sizeof(*ids->items), compare_ids);
	for (size_t next = 0; next < ids->count; list.size = 0) {
		do
			buffer_printf(&list, "%s%" PRIu64, list.size ? "," : "", ids->items[next]);
		while (++next < ids->count && next % IDS_PER_QUERY);
		TRY(clickhouse_select(
			client, &answer, "SELECT id, %s FROM %s.%s WHERE id IN (%s) LIMIT 1 BY id",
			columns, clickhouse_database(client), table, buffer_text(&list)));
		TRY(read_rows(answers, cursor_over(answer.bytes, answer.size)));
	}
	return NULL;
}

static struct error *ask(struct clickhouse *client, const struct pull_query *query,
			 const char *condition, struct pull_answers *answers)
{
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT " CONTEXTS_SELECT " FROM %s.samples FINAL WHERE %s "
			      "GROUP BY context, backend, rate, period ORDER BY context",
			      clickhouse_database(client), condition));
	TRY(pull_answers_read_contexts(answers, cursor_over(answer.bytes, answer.size)));
	answers->header.timed = query->step > 0;
	if (query->step)
		answers->first_time -= answers->first_time % STORE_ROW_SECONDS;
	TRY(select_sums(client, query, condition, answers->first_time, &answer));
	TRY(pull_answers_read_sums(answers, cursor_over(answer.bytes, answer.size)));
	TRY(look_up(client, "frames", "stacks", &answers->stack_ids, pull_answers_read_stacks,
		    answers));
	return look_up(client, FRAME_ROW_COLUMNS, "frames", &answers->frame_ids,
		       pull_answers_read_frames, answers);
}

static void print_summary(const struct pull_answers *answers, const struct totals *totals)
{
	SCOPED(buffer) text = { 0 };

	if (answers->sums.count == 0) {
		cli_notice("no samples match; --list shows what there is");
		return;
	}
	quantity_add_count(&text, totals->samples);
	buffer_printf(&text, " sample%s", totals->samples == 1 ? "" : "s");
	if (strcmp(answers->header.unit, UNIT_SAMPLES) != 0) {
		buffer_add_text(&text, ", ");
		quantity_add_weight(&text, (double)totals->weight, answers->header.unit);
	}
	cli_notice("pulled %s", buffer_text(&text));
}

struct error *pull_stream(struct clickhouse *client, const struct pull_query *query,
			  const char *condition, struct sink *sink, struct error **partial)
{
	SCOPED(pull_answers) answers = { 0 };
	struct totals totals;

	TRY(ask(client, query, condition, &answers));
	TRY(pull_answers_write(&answers, sink, &totals));
	print_summary(&answers, &totals);
	if (answers.lacks_stacks)
		*partial = error_advise(
			error_create("the result is partial: the server has lost some stacks"),
			"They are shown as [unknown]. Push their recordings again.");
	else if (answers.has_partial_rows)
		*partial = error_advise(
			error_create("the result is partial: a recording in it ends early"),
			"--list shows its host and its time.");
	return NULL;
}
