#include "base/cli.h"
#include "diff.h"
#include "gate/gate.h"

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

int main(int argc, char **argv)
{
	struct diff_options options;
	struct cli cli = cli_parse(&diff_command, argc, argv, &options);
	enum verdict verdict = VERDICT_INCONCLUSIVE;

	if (cli.inputs.count > SIDES)
		cli_refuse("more than BASE and NEW: put the runs of each side in a folder");
	if (cli.inputs.count < SIDES && options.budgets.count == 0)
		cli_refuse("nothing to compare: give BASE and NEW, or --budget");

	int status =
		cli_finish(&cli, diff_run(&options, &cli.inputs, &cli.output->buffer, &verdict));
	return status == EXIT_DONE ? statuses[verdict] : status;
}
