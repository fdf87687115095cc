#include "list.h"

#include <time.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "clickhouse/row_binary.h"

/* What one row of `samples` is listed under. The first word puts the lines in order. */
#define ITEMS \
	"arrayConcat([concat('event ', if(event = '', '-', event), ', mode ', toString(mode), " \
	"', unit ', unit), concat('host ', if(host = '', '-', host))], " \
	"arrayMap((key, value) -> concat('label ', key, '=', value), label_keys, label_values), " \
	"if(partial = 1, [concat('partial on host ', host)], emptyArrayString()))"

enum { TIME_WIDTH = sizeof("2026-03-01T14:00:00+0000") - 1, SAMPLES_WIDTH = 17 };

static void add_time(struct buffer *text, time_t time)
{
	char spelled[TIME_WIDTH + 1] = "";
	struct tm fields;

	strftime(spelled, sizeof(spelled), "%FT%T%z", localtime_r(&time, &fields));
	buffer_printf(text, "  %s", spelled);
}

struct error *list_format(struct cursor rows, struct buffer *text)
{
	SCOPED(catalog) catalog = { 0 };
	SCOPED(buffer) samples = { 0 };
	const char *previous = NULL;

	while (cursor_left(&rows)) {
		const char *service = row_binary_text(&rows, &catalog);
		const char *item = row_binary_text(&rows, &catalog);

		if (service != previous) {
			buffer_add_text(text, previous ? "\nservice " : "service ");
			escape_printable(text, service ? service : "");
			buffer_printf(text, "\n  %-*s  %-*s %*s\n", TIME_WIDTH, "since", TIME_WIDTH,
				      "until", SAMPLES_WIDTH, "samples");
			previous = service;
		}
		add_time(text, cursor_u32(&rows));
		add_time(text, (time_t)cursor_u32(&rows) + 1);
		samples.size = 0;
		quantity_add_count(&samples, cursor_u64(&rows));
		buffer_printf(text, " %*s  ", SAMPLES_WIDTH, buffer_text(&samples));
		escape_printable(text, item ? item : "");
		buffer_add_byte(text, '\n');
	}
	return row_binary_check(&rows);
}

struct error *list_store(struct clickhouse *client, const char *condition, struct output *output)
{
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT service, arrayJoin(" ITEMS
			      ") AS listed, min(time), max(last), "
			      "sum(samples) FROM %s.samples FINAL WHERE %s "
			      "GROUP BY service, listed ORDER BY service, listed",
			      clickhouse_database(client), condition));
	return list_format(cursor_over(answer.bytes, answer.size), &output->buffer);
}
