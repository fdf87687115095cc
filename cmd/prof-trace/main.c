#include "base/cli.h"
#include "profile/short_names.h"
#include "profile/summary.h"
#include "trace.h"

struct options {
	bool short_names;
};

static const struct option_spec option_specs[] = {
	{ "short", 0, NULL, option_flag, offsetof(struct options, short_names),
	  .help = "leave out template arguments and parameters" },
	{ 0 },
};

static const struct command trace_command = {
	.name = "prof-trace",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a profile as trace-event JSON, for Perfetto and speedscope.",
	.options = option_specs,
	.options_size = sizeof(struct options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static struct error *convert(struct cli *cli, const struct options *options)
{
	SCOPED(timeline) timeline = { 0 };

	TRY(timeline_read(&timeline, &cli->inputs));
	profile_give_hints(timeline.profile, NULL, &cli->inputs);
	if (options->short_names)
		profile_shorten_names(timeline.profile, NULL);

	AUTO_FREE char *axis = describe_axis(&timeline);
	if (axis)
		cli_notice("%s", axis);
	return write_trace(&timeline, cli->output);
}

int main(int argc, char **argv)
{
	struct options options;
	struct cli cli = cli_parse(&trace_command, argc, argv, &options);

	return cli_finish(&cli, convert(&cli, &options));
}
