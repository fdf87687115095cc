#include "gate/wording.h"

#include <math.h>
#include <stdlib.h>

#include "base/quantity.h"
#include "base/units.h"

enum { SHOWN_CALLERS = 6 };

const char *const column_names[] = { "result", "change", "interval", "base",
				     "new",    "metric", "function" };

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
static const char *take(struct wording *wording)
{
	return arena_take_text(&wording->arena, &wording->text);
}

static void add_value(struct wording *wording, double value, bool share)
{
	if (share)
		quantity_add_share(&wording->text, fmax(value, 0), 1);
	else
		quantity_add_weight(&wording->text, fmax(value, 0), wording->result->unit);
}

static const char *spell_value(struct wording *wording, double value, bool share)
{
	add_value(wording, value, share);
	return take(wording);
}

/* The interval of the new side's value. */
static const char *spell_range(struct wording *wording, const struct estimate *estimate, bool share)
{
	double high = estimate->means[NEW] + estimate->margin;

	add_value(wording, fmax(estimate->means[NEW] - estimate->margin, 0), share);
	buffer_add_text(&wording->text, " to ");
	return spell_value(wording, share ? fmin(high, 1) : high, share);
}

static void spell_effect(struct wording *wording, const struct estimate *estimate,
			 struct wording_row *row)
{
	double change = estimated_change(estimate);

	if (estimate->means[BASE] == 0) {
		row->cells[EFFECT] = "new";
		row->cells[INTERVAL] =
			spell_range(wording, estimate, wording->result->method->shares);
		return;
	}
	buffer_printf(&wording->text, "%+.1f%%", percent_of_base(estimate, change));
	row->cells[EFFECT] = take(wording);
	buffer_printf(&wording->text, "%+.1f%% to %+.1f%%",
		      fmax(percent_of_base(estimate, change - estimate->margin), -100),
		      percent_of_base(estimate, change + estimate->margin));
	row->cells[INTERVAL] = take(wording);
}

static const char *spell_path(struct wording *wording, const struct change *change)
{
	size_t shown = MIN(change->caller_count, SHOWN_CALLERS);

	if (shown < change->caller_count)
		buffer_add_text(&wording->text, "... > ");
	for (size_t i = shown; i-- > 0;)
		buffer_printf(&wording->text, "%s%s",
			      wording->result->set->functions.items[change->callers[i]],
			      i ? " > " : "");
	return shown ? take(wording) : NULL;
}

static void add_change(struct wording *wording, const struct change *change)
{
	const struct gate_result *result = wording->result;
	const double *means = change->estimate.means;
	struct wording_row *row = PUSH(&wording->rows);

	row->cells[FINDING] = finding_word(result, change->finding);
	spell_effect(wording, &change->estimate, row);
	row->cells[BASE_VALUE] = spell_value(wording, means[BASE], result->method->shares);
	row->cells[NEW_VALUE] = spell_value(wording, means[NEW], result->method->shares);
	row->cells[METRIC] = metric_name(change);
	row->cells[SUBJECT] = result->set->functions.items[change->function];
	row->path = spell_path(wording, change);
	row->verdict = change->finding == FINDING_SLOWER ? VERDICT_REGRESSION : VERDICT_PASS;
}

static bool is_unmatched_failure(const struct budget_check *check)
{
	return !check->matched && check->verdict == VERDICT_REGRESSION;
}

static void add_budget(struct wording *wording, const struct budget_check *check)
{
	static const char *const outcomes[] = { "within", "exceeded", "unclear" };
	struct wording_row *row = PUSH(&wording->rows);

	*row = (struct wording_row){ .verdict = check->verdict };
	row->cells[FINDING] = is_unmatched_failure(check) ? "unmatched" : outcomes[check->verdict];
	row->cells[EFFECT] = row->cells[BASE_VALUE] = "";
	row->cells[INTERVAL] = spell_range(wording, &check->estimate, check->share);
	row->cells[NEW_VALUE] = spell_value(wording, check->estimate.means[NEW], check->share);
	row->cells[METRIC] = "budget";
	row->cells[SUBJECT] = check->text;
}

static void add_clause(struct buffer *text, size_t count, const char *noun, const char *state)
{
	if (count)
		buffer_printf(text, "%s %zu %s%s %s", text->bytes[text->size - 1] == ':' ? "" : ",",
			      count, noun, count == 1 ? " is" : "s are", state);
}

static const char *spell_headline(struct wording *wording)
{
	const struct gate_result *result = wording->result;
	enum verdict verdict = result_verdict(result);
	size_t findings[FINDING_NONE + 1] = { 0 };
	size_t budgets[VERDICT_INCONCLUSIVE + 1] = { 0 };
	size_t unmatched = 0;
	struct buffer *text = &wording->text;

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
		return take(wording);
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
	return take(wording);
}

static void add_side(struct wording *wording, const char *name, enum side side)
{
	const struct run_set *set = wording->result->set;

	buffer_printf(&wording->text, "%s: %zu run%s", name, set->run_counts[side],
		      set->run_counts[side] == 1 ? "" : "s");
	if (!wording->result->weighs_bytes) {
		buffer_add_text(&wording->text, ", ");
		quantity_add_weight(&wording->text, run_set_samples(set, side), UNIT_SAMPLES);
	}
	buffer_add_text(&wording->text, ". ");
}

static const char *spell_basis(struct wording *wording)
{
	if (wording->result->set->run_counts[BASE])
		add_side(wording, "Base", BASE);
	add_side(wording, "New", NEW);
	if (wording->result->compared)
		buffer_printf(&wording->text, "Threshold: %g%%. ",
			      100 * wording->result->method->threshold);
	wording->text.size--;
	return take(wording);
}

void wording_init(struct wording *wording, const struct gate_result *result)
{
	*wording = (struct wording){ .result = result };
	wording->headline = spell_headline(wording);
	wording->basis = spell_basis(wording);
	if (result->compared && !result->method->shares)
		add_change(wording, &result->total);
	for (size_t i = 0; i < result->changes.count; i++)
		if (result->changes.items[i].function != ROOT)
			add_change(wording, &result->changes.items[i]);
	for (size_t i = 0; i < result->budgets.count; i++)
		add_budget(wording, &result->budgets.items[i]);
}

void wording_deinit(struct wording *wording)
{
	free(wording->rows.items);
	buffer_deinit(&wording->text);
	arena_deinit(&wording->arena);
}
