#include "base/cli.h"
#include "firefox.h"
#include "profile/short_names.h"
#include "profile/summary.h"

struct options {
	bool short_names;
};

static const struct option_spec option_specs[] = {
	{ "short", 0, NULL, option_flag, offsetof(struct options, short_names),
	  .help = "leave out template arguments and parameters" },
	{ 0 },
};

static const struct command firefox_command = {
	.name = "prof-firefox",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write a profile for the Firefox Profiler, in its processed format.",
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
	return write_firefox(&timeline, cli->output);
}

int main(int argc, char **argv)
{
	struct options options;
	struct cli cli = cli_parse(&firefox_command, argc, argv, &options);

	return cli_finish(&cli, convert(&cli, &options));
}
