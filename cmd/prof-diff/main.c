#include "base/cli.h"
#include "formats.h"
#include "gate/budget.h"
#include "gate/gate.h"

/* The numbers with a fraction are percentages. */
struct diff_options {
	double threshold;
	double floor;
	double noise;
	double detect;
	bool share;
	bool strict;
	uint64_t rate;
	struct text_list budgets;
	enum result_format format;
};

#define FIELD(name) offsetof(struct diff_options, name)
#define QUOTE(number) #number
#define SPELL(macro) QUOTE(macro)

static const struct option_spec diff_option_specs[] = {
	{ "threshold", 0, "PCT", option_percent, FIELD(threshold),
	  .help = "the least slowdown that counts, relative to the base",
	  .fallback = SPELL(GATE_THRESHOLD) },
	{ "floor", 0, "PCT", option_percent, FIELD(floor),
	  .help = "leave out functions below this share of the total",
	  .fallback = SPELL(GATE_FLOOR) },
	{ "noise", 0, "PCT", option_percent, FIELD(noise),
	  .help = "the least run-to-run noise to assume when there are few runs",
	  .fallback = SPELL(GATE_NOISE) },
	{ "detect", 0, "PCT", option_percent, FIELD(detect),
	  .help = "pass only if such a slowdown of any large function is ruled out" },
	{ "share", 0, NULL, option_flag, FIELD(share),
	  .help = "compare shares of the total, not times" },
	{ "rate", 0, "HZ", option_count, FIELD(rate),
	  .help = "the sampling rate of input that has no times", .minimum = 1,
	  .maximum = 1000000000 },
	{ "budget", 0, "RE=LIMIT", option_list, FIELD(budgets),
	  .help = "functions that match must stay under LIMIT, as 5%, 200ms or 10MB" },
	{ "strict", 0, NULL, option_flag, FIELD(strict),
	  .help = "fail if a budget matches no function" },
	{ "format", 0, "text|markdown|json|junit", option_choice, FIELD(format),
	  .help = "how to write the result", .fallback = "text" },
	{ 0 },
};

static const struct command diff_command = {
	.name = "prof-diff",
	.usage = "[OPTION]... BASE NEW\n"
		 "[OPTION]... --budget RE=LIMIT [NEW]",
	.summary = "Fail if NEW is slower than BASE. Each is a profile, or a folder of runs.",
	.options = diff_option_specs,
	.options_size = sizeof(struct diff_options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static const int statuses[] = {
	[VERDICT_PASS] = EXIT_DONE,
	[VERDICT_REGRESSION] = EXIT_REGRESSION,
	[VERDICT_INCONCLUSIVE] = EXIT_PARTIAL,
};

static result_writer *const writers[] = {
	[FORMAT_TEXT] = write_text,
	[FORMAT_MARKDOWN] = write_markdown,
	[FORMAT_JSON] = write_json,
	[FORMAT_JUNIT] = write_junit,
};

/* `inputs` is BASE and NEW, or for budgets alone NEW or nothing. */
static struct error *judge(const struct diff_options *options, const struct inputs *inputs,
			   struct buffer *document, enum verdict *verdict)
{
	const struct gate_method method = { options->share, options->threshold / 100,
					    options->floor / 100, options->noise / 100,
					    options->detect / 100 };
	SCOPED(budgets) budgets = { .strict = options->strict };
	SCOPED(wording) wording = { 0 };
	SCOPED(gate) gate;

	gate_init(&gate, &method);
	TRY(budgets_parse(&options->budgets, &budgets));
	gate.rate = options->rate;
	gate.needs_time = inputs->count == SIDES && !options->share;
	if (inputs->count == SIDES)
		TRY(gate_read_side(&gate, BASE, inputs->paths[BASE], inputs));
	TRY(gate_read_side(&gate, NEW, inputs->count ? inputs->paths[inputs->count - 1] : "-",
			   inputs));
	gate_conclude(&gate);
	if (gate.set.run_counts[NEW])
		TRY(budgets_check(&budgets, &gate.result));
	for (size_t i = 0; i < gate.result.budgets.count; i++)
		if (!gate.result.budgets.items[i].matched)
			cli_notice("the budget %s matches no sampled function",
				   gate.result.budgets.items[i].text);
	wording_init(&wording, &gate.result);
	writers[options->format](&wording, document);
	*verdict = result_verdict(&gate.result);
	return NULL;
}

int main(int argc, char **argv)
{
	struct diff_options options;
	struct cli cli = cli_parse(&diff_command, argc, argv, &options);
	enum verdict verdict = VERDICT_INCONCLUSIVE;

	if (cli.inputs.count > SIDES)
		cli_refuse("more than BASE and NEW: put the runs of each side in a folder");
	if (cli.inputs.count < SIDES && options.budgets.count == 0)
		cli_refuse("nothing to compare: give BASE and NEW, or --budget");

	int status = cli_finish(&cli, judge(&options, &cli.inputs, &cli.output->buffer, &verdict));
	return status == EXIT_DONE ? statuses[verdict] : status;
}
