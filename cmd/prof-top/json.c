#include "json.h"

#include <inttypes.h>

#include "base/escape.h"

static void add_text(struct buffer *json, const char *key, const char *text)
{
	buffer_printf(json, ",\"%s\":", key);
	escape_json(json, text);
}

static void add_number(struct buffer *json, const char *key, int64_t number, int64_t unknown)
{
	if (number == unknown)
		buffer_printf(json, ",\"%s\":null", key);
	else
		buffer_printf(json, ",\"%s\":%" PRId64, key, number);
}

static void add_subject(struct buffer *json, const struct subject *subject, enum grouping grouping)
{
	const struct thread *thread = subject->thread;

	buffer_add_text(json, "\"function\":");
	escape_json(json, subject->function);
	add_text(json, "module", subject->module);
	if (grouping == BY_LINE) {
		add_text(json, "file", subject->file);
		add_number(json, "line", subject->line, 0);
	} else if (grouping == BY_THREAD) {
		add_text(json, "thread", subject->thread_name);
		add_text(json, "comm", thread ? thread->comm : NULL);
		add_number(json, "pid", thread ? thread->pid : UNKNOWN_ID, UNKNOWN_ID);
		add_number(json, "tid", thread ? thread->tid : UNKNOWN_ID, UNKNOWN_ID);
	}
}

static void add_cost(struct buffer *json, const char *key, struct cost cost, uint64_t whole)
{
	buffer_printf(json, ",\"%s\":%" PRIu64 ",\"%s_weight\":%" PRIu64 ",\"%s_percent\":%.6g",
		      key, cost.count, key, cost.weight, key,
		      whole ? 100 * (double)cost.weight / (double)whole : 0);
}

static void open_row(struct buffer *json, const struct profile *profile, const struct row *row,
		     enum grouping grouping)
{
	buffer_add_byte(json, '{');
	add_subject(json, &row->subject, grouping);
	add_cost(json, "self", row->tally.self, profile->totals.weight);
	add_cost(json, "total", row->tally.total, profile->totals.weight);
	add_text(json, "unit", profile->header.unit);
}

static void add_parts(struct buffer *json, const struct profile *profile, const char *key,
		      const struct rows *parts, enum grouping grouping)
{
	buffer_printf(json, ",\"%s\":[", key);
	for (size_t i = 0; i < parts->count; i++) {
		buffer_add_text(json, i ? "," : "");
		open_row(json, profile, parts->items[i], grouping);
		buffer_add_byte(json, '}');
	}
	buffer_add_byte(json, ']');
}

static void add_row(struct buffer *json, const struct profile *profile, const struct row *row,
		    const struct top_options *options)
{
	open_row(json, profile, row, options->grouping);
	if (options->callers.text) {
		add_parts(json, profile, "callers", &row->callers, BY_FUNCTION);
		add_parts(json, profile, "callees", &row->callees, BY_FUNCTION);
	}
	if (options->source.text)
		add_parts(json, profile, "lines", &row->lines, BY_LINE);
	buffer_add_byte(json, '}');
}

struct error *write_json(const struct ranking *ranking, const struct top_options *options,
			 struct output *output)
{
	const struct row partial = { .subject.function = MARKER_PARTIAL };
	size_t count = rows_within(&ranking->rows, options->limit);
	struct buffer *json = &output->buffer;

	buffer_add_byte(json, '[');
	for (size_t i = 0; i < count + ranking->profile->partial; i++) {
		buffer_add_text(json, i ? ",\n" : "\n");
		add_row(json, ranking->profile, i < count ? ranking->rows.items[i] : &partial,
			options);
		TRY(output_drain(output));
	}
	buffer_add_text(json, "\n]\n");
	return NULL;
}
