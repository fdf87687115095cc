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

static void add_thread(struct buffer *json, const struct subject *subject)
{
	const struct thread *thread = subject->thread;

	add_text(json, "thread", subject->name);
	add_text(json, "comm", thread ? thread->comm : NULL);
	add_number(json, "pid", thread ? thread->pid : UNKNOWN_ID, UNKNOWN_ID);
	add_number(json, "tid", thread ? thread->tid : UNKNOWN_ID, UNKNOWN_ID);
}

static void add_program(struct buffer *json, const struct row *row)
{
	const struct profile_process *only =
		row->process_count == 1 ? row->stacks.items[0]->process : NULL;

	add_text(json, "process", row->subject.name);
	add_text(json, "program", row->subject.value);
	add_number(json, "processes", (int64_t)row->process_count, 0);
	add_number(json, "pid", only ? only->pid : UNKNOWN_ID, UNKNOWN_ID);
	add_text(json, "command", only ? only->command : NULL);
}

static void add_subject(struct buffer *json, const struct row *row, enum grouping grouping)
{
	static const char *const value_keys[] = {
		[BY_STATE] = "state",
		[BY_SYSCALL] = "syscall",
		[BY_LABEL] = "label",
	};
	const struct subject *subject = &row->subject;

	add_text(json, "module", subject->module);
	if (grouping == BY_FUNCTION && subject->function) {
		add_text(json, "file", subject->function->file);
		add_number(json, "start_line", subject->function->start_line, 0);
	} else if (grouping == BY_LINE) {
		add_text(json, "file", subject->file);
		add_number(json, "line", subject->line, 0);
	} else if (grouping == BY_THREAD) {
		add_thread(json, subject);
	} else if (grouping == BY_PROCESS) {
		add_program(json, row);
	} else if (value_keys[grouping]) {
		add_text(json, value_keys[grouping], subject->value);
	}
	if (subject->cause)
		add_text(json, "cause", subject->cause);
}

static void add_cost(struct buffer *json, const char *key, struct cost cost, uint64_t whole)
{
	buffer_printf(json, ",\"%s\":%" PRIu64 ",\"%s_weight\":%" PRIu64 ",\"%s_percent\":%.6g",
		      key, cost.count, key, cost.weight, key,
		      whole ? 100 * (double)cost.weight / (double)whole : 0);
}

static void add_tally(struct buffer *json, const struct profile *profile, const struct tally *tally)
{
	add_cost(json, "self", tally->self, profile->totals.weight);
	add_cost(json, "total", tally->total, profile->totals.weight);
	if (profile->header.mode != MODE_WALL)
		return;
	add_number(json, "waits", (int64_t)tally->waits.count, -1);
	add_number(json, "longest_wait", (int64_t)tally->waits.longest, 0);
}

static void open_row(struct buffer *json, const struct top_view *view, const struct row *row,
		     enum grouping grouping)
{
	const struct function *function = row->subject.function;
	AUTO_FREE char *name = function ? function_name_plain(&view->names, function) : NULL;

	buffer_add_text(json, "{\"function\":");
	escape_json(json, name);
	if (function)
		add_text(json, "name", function_name_shown(&view->names, function->name));
	add_subject(json, row, grouping);
	add_tally(json, view->profile, &row->tally);
	add_text(json, "unit", view->profile->header.unit);
}

static void add_parts(struct buffer *json, const struct top_view *view, const char *key,
		      const struct rows *parts, enum grouping grouping)
{
	buffer_printf(json, ",\"%s\":[", key);
	for (size_t i = 0; i < parts->count; i++) {
		buffer_add_text(json, i ? "," : "");
		open_row(json, view, parts->items[i], grouping);
		buffer_add_byte(json, '}');
	}
	buffer_add_byte(json, ']');
}

static void add_row(struct buffer *json, const struct top_view *view,
		    const struct top_section *section, const struct row *row)
{
	const struct top_options *options = view->options;

	open_row(json, view, row, options->by.grouping);
	if (options->section_key)
		add_text(json, "label", section->value);
	if (options->callers.text) {
		add_parts(json, view, "callers", &row->callers, BY_FUNCTION);
		add_parts(json, view, "callees", &row->callees, BY_FUNCTION);
	}
	if (options->source.text)
		add_parts(json, view, "lines", &row->lines, BY_LINE);
	buffer_add_byte(json, '}');
}

struct error *write_json(const struct top_view *view, struct output *output)
{
	static const struct function partial = { .name = MARKER_PARTIAL,
						 .plain_name = MARKER_PARTIAL };
	struct buffer *json = &output->buffer;
	const char *separator = "\n";

	buffer_add_byte(json, '[');
	for (size_t i = 0; i < view->sections.count; i++) {
		const struct top_section *section = &view->sections.items[i];
		SCOPED(ranking) ranking;
		const struct rows *rows = &ranking.rows;

		top_view_rank(view, section, &ranking);
		for (size_t j = 0; j < rows_within(rows, view->options->limit); j++) {
			buffer_add_text(json, separator);
			add_row(json, view, section, rows->items[j]);
			separator = ",\n";
			TRY(output_drain(output));
		}
	}
	if (view->profile->partial) {
		buffer_add_text(json, separator);
		add_row(json, view, &(struct top_section){ 0 },
			&(struct row){ .subject.function = &partial });
	}
	buffer_add_text(json, "\n]\n");
	return NULL;
}
