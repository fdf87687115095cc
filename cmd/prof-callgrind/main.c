#include "base/cli.h"
#include "callgrind.h"
#include "profile/summary.h"

struct options {
	bool threads;
};

static const struct option_spec option_specs[] = {
	{ "threads", 0, NULL, option_flag, offsetof(struct options, threads),
	  .help = "add a column of costs for each thread" },
	{ 0 },
};

static const struct command callgrind_command = {
	.name = "prof-callgrind",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a profile for KCachegrind and callgrind_annotate.",
	.options = option_specs,
	.options_size = sizeof(struct options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

int main(int argc, char **argv)
{
	struct options options;
	struct cli cli = cli_parse(&callgrind_command, argc, argv, &options);

	AUTO(profile) profile =
		profile_create(options.threads ? PROFILE_COMM | PROFILE_TID : 0, NULL);
	struct error *error = profile_read_inputs(profile, &cli.inputs);
	if (!error) {
		profile_give_hints(profile, NULL, &cli.inputs);
		error = write_callgrind(profile, options.threads, cli.output);
	}
	return cli_finish(&cli, error);
}
