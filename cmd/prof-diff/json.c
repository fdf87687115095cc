#include <math.h>

#include "base/json_writer.h"
#include "formats.h"

static void add_number(struct buffer *json, const char *key, double value)
{
	json_add_format(json, key, isfinite(value) ? "%.12g" : "null", value);
}

/* Shares are written as percentages, and weights as they are. */
static void add_value(struct buffer *json, const char *key, double value, bool share)
{
	add_number(json, key, share ? 100 * value : value);
}

static void add_change(struct buffer *json, const char *key, const struct gate_result *result,
		       const struct change *change)
{
	const char *const *names = result->set->functions.items;
	const struct estimate *estimate = &change->estimate;
	double difference = estimated_change(estimate);

	json_open(json_new_line(json), key, '{');
	json_add_text(json, "function", names[change->function]);
	json_add_text(json, "metric", metric_name(change));
	json_add_text(json, "finding", finding_name(change->finding));
	add_value(json, "base", estimate->means[BASE], result->method->shares);
	add_value(json, "new", estimate->means[NEW], result->method->shares);
	add_value(json, "margin", estimate->margin, result->method->shares);
	add_number(json, "percent", percent_of_base(estimate, difference));
	add_number(json, "low", percent_of_base(estimate, difference - estimate->margin));
	add_number(json, "high", percent_of_base(estimate, difference + estimate->margin));
	json_open(json, "path", '[');
	for (size_t i = change->caller_count; i-- > 0;)
		json_add_text(json, NULL, names[change->callers[i]]);
	json_add_text(json, NULL, names[change->function]);
	json_close(json, "]}");
}

static void add_budget(struct buffer *json, const struct budget_check *check, const char *unit)
{
	double value = check->estimate.means[NEW];

	json_open(json_new_line(json), NULL, '{');
	json_add_text(json, "budget", check->text);
	json_add_text(json, "verdict", verdict_name(check->verdict));
	json_add_text(json, "unit", check->share ? "percent" : unit);
	add_value(json, "limit", check->limit, check->share);
	add_value(json, "value", value, check->share);
	add_value(json, "low", fmax(value - check->estimate.margin, 0), check->share);
	add_value(json, "high", value + check->estimate.margin, check->share);
	json_close(json, "}");
}

static void add_texts(struct buffer *json, const char *key, const char *const *texts, size_t count)
{
	json_open(json_new_line(json), key, '[');
	for (size_t i = 0; i < count; i++)
		json_add_text(json_new_line(json), NULL, texts[i]);
	json_close(json, "]");
}

static void add_sides(struct buffer *json, const char *key, double base, double new)
{
	json_open(json, key, '{');
	json_add_format(json, "base", "%.0f", base);
	json_add_format(json, "new", "%.0f", new);
	json_close(json, "}");
}

void write_json(const struct wording *wording, struct buffer *document)
{
	const struct gate_result *result = wording->result;
	const struct run_set *set = result->set;

	json_open(document, NULL, '{');
	json_add_text(document, "verdict", verdict_name(result_verdict(result)));
	json_add_text(document, "unit", result->method->shares ? "percent" : result->unit);
	add_sides(document, "runs", (double)set->run_counts[BASE], (double)set->run_counts[NEW]);
	add_sides(document, "samples", run_set_samples(set, BASE), run_set_samples(set, NEW));
	if (result->compared && !result->method->shares)
		add_change(document, "total", result, &result->total);
	else
		json_add_text(document, "total", NULL);
	json_open(json_new_line(document), "changes", '[');
	for (size_t i = 0; i < result->changes.count; i++)
		add_change(document, NULL, result, &result->changes.items[i]);
	json_close(document, "]");
	json_open(json_new_line(document), "budgets", '[');
	for (size_t i = 0; i < result->budgets.count; i++)
		add_budget(document, &result->budgets.items[i], result->unit);
	json_close(document, "]");
	add_texts(document, "doubts", result->doubts.items, result->doubts.count);
	add_texts(document, "notes", result->notes.items, result->notes.count);
	json_close(document, "}\n");
}
