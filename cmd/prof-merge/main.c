#include "base/cli.h"
#include "merge.h"

static const struct command merge_command = {
	.name = "prof-merge",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write many profiles as one stream, in time order.",
	.output = WRITES_STREAM,
	.reads_profiles = true,
};

int main(int argc, char **argv)
{
	struct cli cli = cli_parse(&merge_command, argc, argv, NULL);

	return cli_finish(&cli, merge_inputs(&cli.inputs, &cli.output->sink));
}
