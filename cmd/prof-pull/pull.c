#include "pull.h"

#include <inttypes.h>

#include "answers.h"
#include "base/cli.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "pushes.h"
#include "replicas.h"
#include "stream/memory_events.h"

/* Fits the 256 KiB that a server allows for the text of a query by default. */
enum { IDS_PER_QUERY = 10000 };

struct pull {
	struct clickhouse *client;
	const struct pull_query *query;
	struct pull_selection selection;
	struct pull_answers answers;
	bool has_unfinished_push;
};

static void pull_deinit(struct pull *pull)
{
	pull_selection_deinit(&pull->selection);
	pull_answers_deinit(&pull->answers);
}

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

	return COMPARE(left, right);
}

static struct error *select_by_id(struct clickhouse *client, const char *columns, const char *table,
				  const uint64_t *ids, size_t count, struct buffer *answer)
{
	SCOPED(buffer) list = { 0 };

	for (size_t i = 0; i < count; i++)
		buffer_printf(&list, "%s%" PRIu64, i ? "," : "", ids[i]);
	return clickhouse_select(client, answer,
				 "SELECT id, %s FROM %s.%s WHERE id IN (%s) LIMIT 1 BY id", columns,
				 clickhouse_database(client), table, buffer_text(&list));
}

/* Asks in order of id, so that each query reads another part of the table. */
static struct error *look_up(struct pull *pull, const char *columns, const char *table,
			     struct row_ids *ids, answer_reader *read_rows)
{
	SCOPED(buffer) answer = { 0 };
	size_t count = IDS_PER_QUERY;

	SORT_LIST(ids, compare_ids);
	for (size_t next = 0; next < ids->count;) {
		count = MIN(count, ids->count - next);
		AUTO(error) error = select_by_id(pull->client, columns, table, ids->items + next,
						 count, &answer);

		/* A proxy or the profile's max_query_size may take less. */
		if (error && count > 1 &&
		    (error->code == CLICKHOUSE_TOO_LARGE || error->code == CLICKHOUSE_REJECTED)) {
			count /= 2;
			continue;
		}
		if (error)
			return TAKE(error);
		TRY(read_rows(&pull->answers, cursor_over(answer.bytes, answer.size)));
		next += count;
	}
	return NULL;
}

/* Heaps at different times do not add up, so only one of each recording is taken. */
static struct error *select_snapshots(struct pull *pull, struct buffer *answer)
{
	if (pull->query->step)
		return error_advise(
			error_create(
				"heaps at different times do not add up, so they have no steps"),
			"Pull two with --until, and compare them with prof-html --diff.");

	AUTO_FREE char *condition = pull_selection_of_snapshots(
		&pull->selection, pull->query, clickhouse_database(pull->client),
		!strcmp(pull->answers.header.event, "heap-peak"));

	return select_sums(pull->client, pull->query, condition, 0, answer);
}

static struct error *ask(void *context)
{
	struct pull *pull = context;
	struct clickhouse *client = pull->client;
	struct pull_answers *answers = &pull->answers;
	const char *condition = pull->selection.condition;
	SCOPED(buffer) answer = { 0 };

	pull_answers_deinit(answers);
	*answers = (struct pull_answers){ 0 };
	TRY(find_unfinished_push(client, &pull->selection, &pull->has_unfinished_push));
	TRY(clickhouse_select(client, &answer,
			      "SELECT " CONTEXTS_SELECT " FROM %s.samples FINAL "
			      "WHERE %s AND context != 0 "
			      "GROUP BY context, backend, rate, period ORDER BY context",
			      clickhouse_database(client), condition));
	TRY(pull_query_check_services(client, pull->query, answer.size > 0));
	TRY(pull_answers_read_contexts(answers, cursor_over(answer.bytes, answer.size)));
	answers->header.timed = pull->query->step > 0;
	if (pull->query->step)
		answers->first_time -= answers->first_time % STORE_ROW_SECONDS;
	if (answers->header.unit && header_is_snapshot(&answers->header))
		TRY(select_snapshots(pull, &answer));
	else
		TRY(select_sums(client, pull->query, condition, answers->first_time, &answer));
	TRY(pull_answers_read_sums(answers, cursor_over(answer.bytes, answer.size)));
	TRY(look_up(pull, "frames", "stacks", &answers->stack_ids, pull_answers_read_stacks));
	return look_up(pull, FRAME_ROW_COLUMNS, "frames", &answers->frame_ids,
		       pull_answers_read_frames);
}

static void print_summary(const struct pull_answers *answers, const struct totals *totals)
{
	SCOPED(buffer) text = { 0 };

	if (!answers->header.unit) {
		cli_notice("no samples match; --list shows what there is");
		return;
	}
	quantity_add_counted(&text, totals->samples, "sample");
	if (strcmp(answers->header.unit, UNIT_SAMPLES) != 0) {
		buffer_add_text(&text, ", ");
		quantity_add_weight(&text, (double)totals->weight, answers->header.unit);
	}
	cli_notice("pulled %s", buffer_text(&text));
}

/* Returns NULL if the result is whole. */
static struct error *explain_partial(const struct pull *pull)
{
	if (pull->answers.lacks_stacks)
		return error_advise(
			error_create("the result is partial: the server has lost some stacks"),
			"They are shown as [unknown]. Push their recordings again.");
	if (pull->has_unfinished_push)
		return error_advise(
			error_create("the result is partial: a push in it has not finished"),
			"--list shows its host and its time. If it was cut short, repeat it.");
	if (pull->answers.has_partial_rows)
		return error_advise(
			error_create("the result is partial: a recording in it ends early"),
			"--list shows its host and its time.");
	return NULL;
}

struct error *pull_stream(struct clickhouse *client, const struct store_info *store,
			  const struct pull_query *query, struct sink *sink, struct error **partial)
{
	SCOPED(pull) pull = { client, query, .selection = pull_selection_init(query, store) };
	struct totals totals;

	TRY(read_from_replicas(client, store, ask, &pull, partial));
	pull.answers.is_incomplete = *partial || pull.has_unfinished_push;
	TRY(pull_answers_write(&pull.answers, sink, &totals));
	print_summary(&pull.answers, &totals);
	*partial = error_first(*partial, explain_partial(&pull));
	return NULL;
}
