#include "gate/wording.h"

#include <math.h>
#include <stdlib.h>

#include "base/quantity.h"

enum { SHOWN_CALLERS = 6 };

const char *const column_names[] = { "result", "change", "interval", "base",
				     "new",    "metric", "function" };

struct wording_writer {
	const struct gate_result *result;
	struct wording *wording;
	struct buffer text;
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "pass", "regression", "inconclusive" };

	return names[verdict];
}

const char *finding_name(enum finding finding)
{
	static const char *const names[] = { "slower", "faster", "new", "vanished", "similar" };

	return names[finding];
}

const char *finding_word(const struct gate_result *result, enum finding finding)
{
	if (result->weighs_bytes && finding <= FINDING_FASTER)
		return finding == FINDING_SLOWER ? "larger" : "smaller";
	return finding_name(finding);
}

const char *metric_name(const struct change *change)
{
	return change->function == ROOT ? "total" : change->metric == SELF ? "self" : "inclusive";
}

double percent_of_base(const struct estimate *estimate, double difference)
{
	return estimate->means[BASE] > 0 ? 100 * difference / estimate->means[BASE] : NAN;
}

/* Returns what has been written since the last call. */
static const char *take(struct wording_writer *writer)
{
	const char *text = arena_copy_text(&writer->wording->arena, buffer_text(&writer->text),
					   writer->text.size);

	writer->text.size = 0;
	return text;
}

static void add_value(struct wording_writer *writer, double value, bool share)
{
	if (share)
		quantity_add_share(&writer->text, fmax(value, 0), 1);
	else
		quantity_add_weight(&writer->text, fmax(value, 0), writer->result->unit);
}

static const char *spell_value(struct wording_writer *writer, double value, bool share)
{
	add_value(writer, value, share);
	return take(writer);
}

/* The interval of the new side's value. */
static const char *spell_range(struct wording_writer *writer, const struct estimate *estimate,
			       bool share)
{
	double high = estimate->means[NEW] + estimate->margin;

	add_value(writer, fmax(estimate->means[NEW] - estimate->margin, 0), share);
	buffer_add_text(&writer->text, " to ");
	return spell_value(writer, share ? fmin(high, 1) : high, share);
}

static void spell_effect(struct wording_writer *writer, const struct estimate *estimate,
			 struct wording_row *row)
{
	double change = estimated_change(estimate);

	if (estimate->means[BASE] == 0) {
		row->cells[EFFECT] = "new";
		row->cells[INTERVAL] =
			spell_range(writer, estimate, writer->result->method->shares);
		return;
	}
	buffer_printf(&writer->text, "%+.1f%%", percent_of_base(estimate, change));
	row->cells[EFFECT] = take(writer);
	buffer_printf(&writer->text, "%+.1f%% to %+.1f%%",
		      fmax(percent_of_base(estimate, change - estimate->margin), -100),
		      percent_of_base(estimate, change + estimate->margin));
	row->cells[INTERVAL] = take(writer);
}

static const char *spell_path(struct wording_writer *writer, const struct change *change)
{
	size_t shown = MIN(change->caller_count, SHOWN_CALLERS);

	if (shown < change->caller_count)
		buffer_add_text(&writer->text, "... > ");
	for (size_t i = shown; i-- > 0;)
		buffer_printf(&writer->text, "%s%s",
			      writer->result->set->functions.items[change->callers[i]],
			      i ? " > " : "");
	return shown ? take(writer) : NULL;
}

static void add_change(struct wording_writer *writer, const struct change *change)
{
	const struct gate_result *result = writer->result;
	const double *means = change->estimate.means;
	struct wording_row *row = PUSH(&writer->wording->rows);

	row->cells[FINDING] = finding_word(result, change->finding);
	spell_effect(writer, &change->estimate, row);
	row->cells[BASE_VALUE] = spell_value(writer, means[BASE], result->method->shares);
	row->cells[NEW_VALUE] = spell_value(writer, means[NEW], result->method->shares);
	row->cells[METRIC] = metric_name(change);
	row->cells[SUBJECT] =
		arena_text(&writer->wording->arena, result->set->functions.items[change->function]);
	row->path = spell_path(writer, change);
	row->verdict = change->finding == FINDING_SLOWER ? VERDICT_REGRESSION : VERDICT_PASS;
}

static bool is_unmatched_failure(const struct budget_check *check)
{
	return !check->matched && check->verdict == VERDICT_REGRESSION;
}

static void add_budget(struct wording_writer *writer, const struct budget_check *check)
{
	static const char *const outcomes[] = { "within", "exceeded", "unclear" };
	struct wording_row *row = PUSH(&writer->wording->rows);

	*row = (struct wording_row){ .verdict = check->verdict };
	row->cells[FINDING] = is_unmatched_failure(check) ? "unmatched" : outcomes[check->verdict];
	row->cells[EFFECT] = row->cells[BASE_VALUE] = "";
	row->cells[INTERVAL] = spell_range(writer, &check->estimate, check->share);
	row->cells[NEW_VALUE] = spell_value(writer, check->estimate.means[NEW], check->share);
	row->cells[METRIC] = "budget";
	row->cells[SUBJECT] = arena_text(&writer->wording->arena, check->text);
}

static void add_clause(struct buffer *text, size_t count, const char *noun, const char *state)
{
	if (count)
		buffer_printf(text, "%s %zu %s%s %s", text->bytes[text->size - 1] == ':' ? "" : ",",
			      count, noun, count == 1 ? " is" : "s are", state);
}

static const char *spell_headline(struct wording_writer *writer)
{
	const struct gate_result *result = writer->result;
	enum verdict verdict = result_verdict(result);
	size_t findings[FINDING_NONE + 1] = { 0 };
	size_t budgets[VERDICT_INCONCLUSIVE + 1] = { 0 };
	size_t unmatched = 0;
	struct buffer *text = &writer->text;

	for (size_t i = 0; i < result->changes.count; i++)
		findings[result->changes.items[i].finding] +=
			result->changes.items[i].function != ROOT;
	for (size_t i = 0; i < result->budgets.count; i++)
		if (is_unmatched_failure(&result->budgets.items[i]))
			unmatched++;
		else
			budgets[result->budgets.items[i].verdict]++;
	buffer_printf(text, "%s:", verdict_name(verdict));
	if (verdict == VERDICT_INCONCLUSIVE) {
		buffer_add_text(text, result->has_failed_run ? " a run did not end as it should" :
							       " there is too little to go by");
		return take(writer);
	}
	if (result->compared && result->total.finding != FINDING_NONE)
		buffer_printf(text, " the total is %s",
			      finding_word(result, result->total.finding));
	add_clause(text, findings[FINDING_SLOWER], "function",
		   finding_word(result, FINDING_SLOWER));
	add_clause(text, findings[FINDING_FASTER], "function",
		   finding_word(result, FINDING_FASTER));
	add_clause(text, budgets[VERDICT_REGRESSION], "budget", "exceeded");
	add_clause(text, unmatched, "budget", "unmatched");
	add_clause(text, budgets[VERDICT_PASS], "budget", "kept");
	if (text->bytes[text->size - 1] == ':')
		buffer_add_text(text, " no significant change");
	return take(writer);
}

static void add_side(struct wording_writer *writer, const char *name, enum side side)
{
	const struct run_set *set = writer->result->set;

	buffer_printf(&writer->text, "%s: %zu run%s", name, set->run_counts[side],
		      set->run_counts[side] == 1 ? "" : "s");
	if (!writer->result->weighs_bytes) {
		buffer_add_text(&writer->text, ", ");
		quantity_add_weight(&writer->text, run_set_samples(set, side), UNIT_SAMPLES);
	}
	buffer_add_text(&writer->text, ". ");
}

static const char *spell_basis(struct wording_writer *writer)
{
	if (writer->result->set->run_counts[BASE])
		add_side(writer, "Base", BASE);
	add_side(writer, "New", NEW);
	if (writer->result->compared)
		buffer_printf(&writer->text, "Threshold: %g%%. ",
			      100 * writer->result->method->threshold);
	writer->text.size--;
	return take(writer);
}

void wording_init(struct wording *wording, const struct gate_result *result)
{
	struct wording_writer writer = { .result = result, .wording = wording };

	wording->headline = spell_headline(&writer);
	wording->basis = spell_basis(&writer);
	if (result->compared && !result->method->shares)
		add_change(&writer, &result->total);
	for (size_t i = 0; i < result->changes.count; i++)
		if (result->changes.items[i].function != ROOT)
			add_change(&writer, &result->changes.items[i]);
	for (size_t i = 0; i < result->budgets.count; i++)
		add_budget(&writer, &result->budgets.items[i]);
	for (size_t i = 0; i < result->doubts.count; i++)
		*PUSH(&wording->doubts) = arena_text(&wording->arena, result->doubts.items[i]);
	for (size_t i = 0; i < result->notes.count; i++)
		*PUSH(&wording->notes) = arena_text(&wording->arena, result->notes.items[i]);
	buffer_deinit(&writer.text);
}

void wording_deinit(struct wording *wording)
{
	free(wording->rows.items);
	free(wording->doubts.items);
	free(wording->notes.items);
	arena_deinit(&wording->arena);
}
