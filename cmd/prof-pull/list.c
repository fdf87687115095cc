#include "list.h"

#include <time.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "replicas.h"

/* Of the values of one label, only so many are listed: those that were seen last. */
#define MAX_VALUES "20"

/* The mark of an unfinished push is listed for the time that it is about. */
#define IS_UNFINISHED "partial = 2"
#define FIRST_TIME "if(" IS_UNFINISHED ", toDateTime(toUInt32(last) - period), time)"
_Static_assert(ROW_OF_CUT_RECORDING == 1 && ROW_OF_UNFINISHED_PUSH == 2, "as in the SQL");

/*
 * What one row of `samples` is listed under, as pairs of a heading and a label's value. The first
 * word puts the lines in order.
 */
#define ITEMS \
	"if(" IS_UNFINISHED \
	", [[concat('unfinished push', if(host = '', '', ' on host '), host)]], " \
	"arrayConcat([[concat('event ', if(event = '', '-', event), ', mode ', toString(mode), " \
	"', unit ', unit)], [concat('host ', if(host = '', '-', host))]], " \
	"arrayMap((key, value) -> [concat('label ', key, '='), value], label_keys, label_values), " \
	"arrayFilter(item -> partial = 1, [[concat('partial on host ', host)]])))"

enum { TIME_WIDTH = sizeof("2026-03-01T14:00:00+0000") - 1, SAMPLES_WIDTH = 17 };

struct listing {
	struct clickhouse *client;
	const struct pull_query *query;
	const char *condition;
	struct buffer answer;
};

struct extent {
	uint32_t first;
	uint32_t last;
	uint64_t samples;
};

static void add_time(struct buffer *text, time_t time)
{
	char spelled[TIME_WIDTH + 1] = "";
	struct tm fields;

	strftime(spelled, sizeof(spelled), "%FT%T%z", localtime_r(&time, &fields));
	buffer_printf(text, "  %s", spelled);
}

static struct extent read_extent(struct cursor *rows)
{
	struct extent extent;

	extent.last = cursor_u32(rows);
	extent.first = cursor_u32(rows);
	extent.samples = cursor_u64(rows);
	return extent;
}

static void add_line_start(struct buffer *text, struct extent extent, const char *heading)
{
	SCOPED(buffer) samples = { 0 };

	add_time(text, extent.first);
	add_time(text, (time_t)extent.last + 1);
	quantity_add_count(&samples, extent.samples);
	buffer_printf(text, " %*s  ", SAMPLES_WIDTH, buffer_text(&samples));
	escape_printable(text, heading ? heading : "");
}

/* A line for each value that the server gave, and one for all if it has left some out. */
static void add_heading_lines(struct buffer *text, struct cursor *rows, struct catalog *catalog)
{
	const char *heading = row_binary_text(rows, catalog);
	struct extent whole = read_extent(rows);
	uint64_t values = cursor_u64(rows);
	size_t given = row_binary_length(rows, SIZE_MAX);

	for (size_t i = 0; i < given; i++) {
		add_line_start(text, read_extent(rows), heading);
		const char *value = row_binary_text(rows, catalog);

		escape_printable(text, value ? value : "");
		buffer_add_byte(text, '\n');
	}
	if (values > given) {
		add_line_start(text, whole, heading);
		buffer_add_text(text, "... (");
		quantity_add_count(text, values);
		buffer_printf(text, " values in all; above are the latest %zu)\n", given);
	}
}

static struct error *format_list(struct cursor rows, struct buffer *text)
{
	SCOPED(catalog) catalog = { 0 };
	const char *previous = NULL;

	while (cursor_left(&rows)) {
		const char *service = row_binary_text(&rows, &catalog);

		if (service != previous) {
			buffer_add_text(text, previous ? "\nservice " : "service ");
			escape_printable(text, service ? service : "");
			buffer_printf(text, "\n  %-*s  %-*s %*s\n", TIME_WIDTH, "since", TIME_WIDTH,
				      "until", SAMPLES_WIDTH, "samples");
			previous = service;
		}
		add_heading_lines(text, &rows, &catalog);
	}
	return row_binary_check(&rows);
}

static struct error *ask(void *context)
{
	struct listing *listing = context;

	TRY(clickhouse_select(
		listing->client, &listing->answer,
		"SELECT service, item[1] AS heading, max(latest), min(earliest), sum(total), count(), "
		"arraySort(line -> line.4, arraySlice(arrayReverseSort(groupArray("
		"(latest, earliest, total, item[2]))), 1, " MAX_VALUES ")) FROM ("
		"SELECT service, arrayJoin(" ITEMS ") AS item, max(last) AS latest, "
		"min(" FIRST_TIME ") AS earliest, sum(samples) AS total FROM %s.samples FINAL "
		"WHERE %s AND (context != 0 OR " IS_UNFINISHED ") GROUP BY service, item) "
		"GROUP BY service, heading ORDER BY service, heading",
		clickhouse_database(listing->client), listing->condition));
	return pull_query_check_services(listing->client, listing->query, listing->answer.size > 0);
}

struct error *list_store(struct clickhouse *client, const struct store_info *store,
			 const struct pull_query *query, struct output *output,
			 struct error **partial)
{
	SCOPED(pull_selection) selection = pull_selection_init(query, store);
	struct listing listing = { client, query, .condition = selection.condition };
	struct error *error = read_from_replicas(client, store, ask, &listing, partial);

	if (!error)
		error = format_list(cursor_over(listing.answer.bytes, listing.answer.size),
				    &output->buffer);
	buffer_deinit(&listing.answer);
	return error;
}
