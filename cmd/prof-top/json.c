/* A view for programs: one JSON array, with a row on each line. */
#include "base/json_writer.h"
#include "view.h"

static void add_thread(struct buffer *json, const struct subject *subject)
{
	const struct thread *thread = subject->thread;

	json_add_text(json, "thread", subject->name);
	json_add_text(json, "comm", thread ? thread->comm : NULL);
	json_add_if_known(json, "pid", thread ? thread->pid : UNKNOWN_ID, UNKNOWN_ID);
	json_add_if_known(json, "tid", thread ? thread->tid : UNKNOWN_ID, UNKNOWN_ID);
}

static void add_program(struct buffer *json, const struct row *row)
{
	const struct profile_process *only = row->process_count == 1 ? row->process : NULL;

	json_add_text(json, "process", row->subject.name);
	json_add_text(json, "program", row->subject.value);
	json_add_if_known(json, "processes", (int64_t)row->process_count, 0);
	json_add_if_known(json, "pid", only ? only->pid : UNKNOWN_ID, UNKNOWN_ID);
	json_add_text(json, "command", only ? only->command : NULL);
}

static void add_subject(struct buffer *json, const struct row *row, enum grouping grouping)
{
	static const char *const value_keys[] = {
		[BY_STATE] = "state",
		[BY_SYSCALL] = "syscall",
		[BY_LABEL] = "label",
	};
	const struct subject *subject = &row->subject;

	json_add_text(json, "module", subject->module);
	if (grouping == BY_FUNCTION && subject->function) {
		json_add_text(json, "file", subject->function->file);
		json_add_if_known(json, "start_line", subject->function->start_line, 0);
	} else if (grouping == BY_LINE) {
		json_add_text(json, "file", subject->file);
		json_add_if_known(json, "line", subject->line, 0);
	} else if (grouping == BY_THREAD) {
		add_thread(json, subject);
	} else if (grouping == BY_PROCESS) {
		add_program(json, row);
	} else if (value_keys[grouping]) {
		json_add_text(json, value_keys[grouping], subject->value);
	}
	if (subject->cause)
		json_add_text(json, "cause", subject->cause);
}

static void add_cost(struct buffer *json, const char *const keys[3], struct cost cost,
		     uint64_t whole)
{
	json_add_count(json, keys[0], cost.count);
	json_add_count(json, keys[1], cost.weight);
	json_add_format(json, keys[2], "%.6g",
			whole ? 100 * (double)cost.weight / (double)whole : 0);
}

static void add_tally(struct buffer *json, const struct profile *profile, const struct tally *tally)
{
	static const char *const self_keys[] = { "self", "self_weight", "self_percent" };
	static const char *const total_keys[] = { "total", "total_weight", "total_percent" };

	add_cost(json, self_keys, tally->self, profile->totals.weight);
	add_cost(json, total_keys, tally->total, profile->totals.weight);
	if (profile->header.mode != MODE_WALL)
		return;
	json_add_count(json, "waits", tally->waits.count);
	json_add_if_known(json, "longest_wait", (int64_t)tally->waits.longest, 0);
}

static void open_row(struct buffer *json, const struct top_view *view, const struct row *row,
		     enum grouping grouping)
{
	const struct function *function = row->subject.function;

	json_open(json, NULL, '{');
	json_add_text(json, "function", function ? function->shown_plain_name : NULL);
	if (function)
		json_add_text(json, "name", function->shown_name);
	add_subject(json, row, grouping);
	add_tally(json, view->profile, &row->tally);
	json_add_text(json, "unit", view->profile->header.unit);
}

static void add_parts(struct buffer *json, const struct top_view *view, const char *key,
		      const struct rows *parts, enum grouping grouping)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < parts->count; i++) {
		open_row(json, view, parts->items[i], grouping);
		json_close(json, "}");
	}
	json_close(json, "]");
}

static void add_row(struct buffer *json, const struct top_view *view,
		    const struct top_section *section, const struct row *row)
{
	const struct top_options *options = view->options;

	open_row(json_new_line(json), view, row, options->by.grouping);
	if (options->section_key)
		json_add_text(json, "label", section->value);
	if (options->callers.text) {
		add_parts(json, view, "callers", &row->callers, BY_FUNCTION);
		add_parts(json, view, "callees", &row->callees, BY_FUNCTION);
	}
	if (options->source.text)
		add_parts(json, view, "lines", &row->lines, BY_LINE);
	json_close(json, "}");
}

struct error *write_json(const struct top_view *view, struct output *output)
{
	static const struct function partial = { .shown_name = MARKER_PARTIAL,
						 .shown_plain_name = MARKER_PARTIAL };
	struct buffer *json = &output->buffer;

	json_open(json, NULL, '[');
	for (size_t i = 0; i < view->sections.count; i++) {
		const struct top_section *section = &view->sections.items[i];
		SCOPED(ranking) ranking;
		const struct rows *rows = &ranking.rows;

		top_view_rank(view, section, &ranking);
		for (size_t j = 0; j < rows_within(rows, view->options->limit); j++) {
			add_row(json, view, section, rows->items[j]);
			TRY(output_drain(output));
		}
	}
	if (view->profile->partial)
		add_row(json, view, &(struct top_section){ 0 },
			&(struct row){ .subject.function = &partial });
	json_close(json, "\n]\n");
	return NULL;
}
