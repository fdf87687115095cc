#include <unistd.h>

#include "base/cli.h"
#include "fold.h"
#include "profile/short_names.h"
#include "profile/summary.h"

#define FIELD(name) offsetof(struct fold_options, name)

static const struct option_spec fold_option_specs[] = {
	{ "no-comm", 0, NULL, option_flag, FIELD(no_comm), .help = "leave the thread name out" },
	{ "by-pid", 0, NULL, option_flag, FIELD(by_pid), .help = "keep processes apart: NAME-PID" },
	{ "by-tid", 0, NULL, option_flag, FIELD(by_tid),
	  .help = "keep threads apart: NAME-PID/TID" },
	{ "by-label", 0, "KEY", option_text, FIELD(label_key),
	  .help = "keep the values of a label apart: KEY=VALUE" },
	{ "short", 0, NULL, option_flag, FIELD(short_names),
	  .help = "leave out template arguments and parameters, as on a terminal" },
	{ "no-short", 0, NULL, option_flag, FIELD(full_names),
	  .help = "show whole names, on a terminal too" },
	{ "lines", 0, NULL, option_flag, FIELD(lines), .help = "add (FILE:LINE) to each function" },
	{ "annotate", 0, NULL, option_flag, FIELD(annotate),
	  .help = "mark kernel _[k], inlined _[i] and JIT _[j] frames" },
	{ "weight", 0, NULL, option_flag, FIELD(weight),
	  .help = "print summed weights, not numbers of samples" },
	{ 0 },
};

static const struct command fold_command = {
	.name = "prof-fold",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a profile as folded stacks: a line for each stack, and its count.",
	.options = fold_option_specs,
	.options_size = sizeof(struct fold_options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static unsigned detail_of(const struct fold_options *options)
{
	return (options->no_comm ? 0 : PROFILE_COMM) | (options->by_pid ? PROFILE_PID : 0) |
	       (options->by_tid ? PROFILE_TID : 0);
}

static struct error *fold(struct cli *cli, const struct fold_options *options)
{
	AUTO(profile) profile = profile_create(detail_of(options), options->label_key);

	TRY(profile_read_inputs(profile, &cli->inputs));
	profile_give_hints(profile, options->label_key, &cli->inputs);
	if (options->short_names)
		profile_shorten_names(profile, NULL);
	return write_folded(profile, options, cli->output);
}

int main(int argc, char **argv)
{
	struct fold_options options;
	struct cli cli = cli_parse(&fold_command, argc, argv, &options);

	options.short_names =
		!options.full_names && (options.short_names || isatty(cli.output->descriptor));
	return cli_finish(&cli, fold(&cli, &options));
}
