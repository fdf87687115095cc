#include <math.h>

#include "base/escape.h"
#include "formats.h"
#include "gate/wording.h"

static void add_number(struct buffer *document, const char *key, double value)
{
	buffer_printf(document, ", \"%s\": ", key);
	if (isfinite(value))
		buffer_printf(document, "%.12g", value);
	else
		buffer_add_text(document, "null");
}

/* Shares are written as percentages, and weights as they are. */
static void add_value(struct buffer *document, const char *key, double value, bool share)
{
	add_number(document, key, share ? 100 * value : value);
}

static void add_change(struct buffer *document, const struct gate_result *result,
		       const struct change *change)
{
	const char *const *names = result->set->functions.items;
	const struct estimate *estimate = &change->estimate;
	double difference = estimated_change(estimate);

	buffer_add_text(document, "{\"function\": ");
	escape_json(document, names[change->function]);
	buffer_printf(document, ", \"metric\": \"%s\", \"finding\": \"%s\"", metric_name(change),
		      finding_name(change->finding));
	add_value(document, "base", estimate->means[BASE], result->method->shares);
	add_value(document, "new", estimate->means[NEW], result->method->shares);
	add_value(document, "margin", estimate->margin, result->method->shares);
	add_number(document, "percent", percent_of_base(estimate, difference));
	add_number(document, "low", percent_of_base(estimate, difference - estimate->margin));
	add_number(document, "high", percent_of_base(estimate, difference + estimate->margin));
	buffer_add_text(document, ", \"path\": [");
	for (size_t i = change->caller_count; i-- > 0;) {
		escape_json(document, names[change->callers[i]]);
		buffer_add_text(document, ", ");
	}
	escape_json(document, names[change->function]);
	buffer_add_text(document, "]}");
}

static void add_budget(struct buffer *document, const struct budget_check *check, const char *unit)
{
	double value = check->estimate.means[NEW];

	buffer_add_text(document, "{\"budget\": ");
	escape_json(document, check->text);
	buffer_printf(document, ", \"verdict\": \"%s\", \"unit\": \"%s\"",
		      verdict_name(check->verdict), check->share ? "percent" : unit);
	add_value(document, "limit", check->limit, check->share);
	add_value(document, "value", value, check->share);
	add_value(document, "low", fmax(value - check->estimate.margin, 0), check->share);
	add_value(document, "high", value + check->estimate.margin, check->share);
	buffer_add_byte(document, '}');
}

static void add_texts(struct buffer *document, const char *key, const char *const *texts,
		      size_t count)
{
	buffer_printf(document, ",\n \"%s\": [", key);
	for (size_t i = 0; i < count; i++) {
		buffer_add_text(document, i ? ",\n  " : "\n  ");
		escape_json(document, texts[i]);
	}
	buffer_add_byte(document, ']');
}

static void add_sides(struct buffer *document, const struct run_set *set)
{
	buffer_printf(document, ",\n \"runs\": {\"base\": %zu, \"new\": %zu}",
		      set->run_counts[BASE], set->run_counts[NEW]);
	buffer_printf(document, ",\n \"samples\": {\"base\": %.0f, \"new\": %.0f}",
		      run_set_samples(set, BASE), run_set_samples(set, NEW));
}

void write_json(const struct gate_result *result, struct buffer *document)
{
	buffer_printf(document,
		      "{\"verdict\": \"%s\",\n \"unit\": ", verdict_name(result_verdict(result)));
	escape_json(document, result->method->shares ? "percent" : result->unit);
	add_sides(document, result->set);
	buffer_add_text(document, ",\n \"total\": ");
	if (result->compared && !result->method->shares)
		add_change(document, result, &result->total);
	else
		buffer_add_text(document, "null");
	buffer_add_text(document, ",\n \"changes\": [");
	for (size_t i = 0; i < result->changes.count; i++) {
		buffer_add_text(document, i ? ",\n  " : "\n  ");
		add_change(document, result, &result->changes.items[i]);
	}
	buffer_add_text(document, "],\n \"budgets\": [");
	for (size_t i = 0; i < result->budgets.count; i++) {
		buffer_add_text(document, i ? ",\n  " : "\n  ");
		add_budget(document, &result->budgets.items[i], result->unit);
	}
	buffer_add_byte(document, ']');
	add_texts(document, "doubts", result->doubts.items, result->doubts.count);
	add_texts(document, "notes", result->notes.items, result->notes.count);
	buffer_add_text(document, "}\n");
}
