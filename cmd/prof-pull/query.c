#include "query.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

static void add_one_of(struct buffer *sql, const char *column, const char *const *values,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i == 0)
			buffer_printf(sql, " AND %s IN (", column);
		sql_add_string(sql, values[i]);
		buffer_add_text(sql, i + 1 < count ? ", " : ")");
	}
}

static bool have_same_key(const char *label, const char *other)
{
	size_t size = strcspn(label, "=");

	return strcspn(other, "=") == size && !strncmp(label, other, size);
}

static void add_label_test(struct buffer *sql, const char *label, bool with_empty_heaps)
{
	size_t key_size = strcspn(label, "=");
	AUTO_FREE char *key = text_format("%.*s", (int)key_size, label);

	/* A recording's own labels are on its samples, so the row of an empty heap lacks them. */
	if (with_empty_heaps) {
		buffer_add_text(sql, " OR (samples = 0 AND NOT has(label_keys, ");
		sql_add_string(sql, key);
		buffer_add_text(sql, "))");
	}
	buffer_add_text(sql, " OR (has(label_keys, ");
	sql_add_string(sql, key);
	if (label[key_size]) {
		buffer_add_text(sql, ") AND (label_values[indexOf(label_keys, ");
		sql_add_string(sql, key);
		buffer_add_text(sql, ")] = ");
		sql_add_string(sql, label + key_size + 1);
	}
	buffer_add_text(sql, "))");
}

/* Each key must have one of the values that are given for it, as in prof-filter. */
static void add_labels(struct buffer *sql, const struct text_list *labels, bool with_empty_heaps)
{
	for (size_t i = 0; i < labels->count; i++) {
		size_t first = 0;

		while (!have_same_key(labels->items[first], labels->items[i]))
			first++;
		if (first < i)
			continue;
		buffer_add_text(sql, " AND (0");
		for (size_t j = i; j < labels->count; j++)
			if (have_same_key(labels->items[j], labels->items[i]))
				add_label_test(sql, labels->items[j], with_empty_heaps);
		buffer_add_byte(sql, ')');
	}
}

static char *spell_scope(const struct pull_query *query, const struct store_info *store)
{
	struct buffer sql = { 0 };

	buffer_printf(&sql, "pushed >= toDate(%d)", MAX(store->today - store->retention, 0));
	add_one_of(&sql, "service", query->services.items, query->services.count);
	if (query->since.given)
		buffer_printf(&sql, " AND last >= toDateTime(%" PRId64 ")",
			      query->since.time / SECOND);
	return buffer_take_text(&sql);
}

static char *spell_condition(const struct pull_query *query, const char *scope,
			     bool with_empty_heaps)
{
	struct buffer sql = { 0 };

	buffer_add_text(&sql, scope);
	/* The table has whole seconds, so a fraction widens the range. */
	if (query->since.given)
		buffer_printf(&sql, " AND time >= toDateTime(%" PRId64 ")",
			      query->since.time / SECOND);
	if (query->until.given)
		buffer_printf(&sql, " AND time < toDateTime(%" PRId64 ")",
			      (query->until.time + SECOND - 1) / SECOND);
	add_one_of(&sql, "host", query->hosts.items, query->hosts.count);
	add_one_of(&sql, "mode", &query->mode, query->mode != NULL);
	add_one_of(&sql, "event", &query->event, query->event != NULL);
	add_one_of(&sql, "unit", &query->unit, query->unit != NULL);
	add_labels(&sql, &query->labels, with_empty_heaps);
	return buffer_take_text(&sql);
}

struct pull_selection pull_selection_init(const struct pull_query *query,
					  const struct store_info *store)
{
	char *scope = spell_scope(query, store);

	return (struct pull_selection){ spell_condition(query, scope, false), scope };
}

void pull_selection_deinit(struct pull_selection *selection)
{
	free(selection->condition);
	free(selection->scope);
}

char *pull_selection_of_snapshots(const struct pull_selection *selection,
				  const struct pull_query *query, const char *database,
				  bool largest)
{
	const char *moment = "label_values[indexOf(label_keys, '" LABEL_HELD_AT "')]";
	AUTO_FREE char *candidates = spell_condition(query, selection->scope, true);
	AUTO_FREE char *snapshots =
		text_format("SELECT host, recording, %s AS moment, (%s, moment) AS merit, "
			    "groupUniqArrayIf(pid, samples > 0) AS pids FROM %s.samples FINAL "
			    "WHERE %s AND context != 0 GROUP BY host, recording, moment",
			    moment, largest ? "sum(weight)" : "0", database, candidates);

	return text_format(
		"%s AND (host, pid, (recording, %s)) GLOBAL IN ("
		"SELECT host, pid, argMax((recording, chosen), best) FROM ("
		"SELECT host, recording, max(merit) AS best, argMax(moment, merit) AS chosen, "
		"argMax(pids, merit) AS chosen_pids FROM (%s) GROUP BY host, recording) "
		"ARRAY JOIN chosen_pids AS pid GROUP BY host, pid)",
		selection->condition, moment, snapshots);
}

struct error *pull_query_check_services(struct clickhouse *client, const struct pull_query *query,
					bool has_matches)
{
	if (has_matches && query->services.count == 1)
		return NULL;
	for (size_t i = 0; i < query->services.count; i++) {
		const char *service = query->services.items[i];
		AUTO_FREE char *literal = sql_string(service);
		uint64_t rows;

		TRY(clickhouse_select_number(client, &rows,
					     "SELECT count() FROM %s.samples WHERE service = %s",
					     clickhouse_database(client), literal));
		if (!rows)
			return error_advise(error_create("there is no service '%s'", service),
					    "prof-pull --list shows those that there are.");
	}
	return NULL;
}
