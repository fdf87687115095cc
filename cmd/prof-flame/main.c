#include "base/cli.h"
#include "profile/baseline.h"
#include "profile/short_names.h"
#include "profile/summary.h"
#include "svg.h"

#define FIELD(name) offsetof(struct flame_options, name)

static const struct option_spec flame_option_specs[] = {
	{ "title", 0, "TEXT", option_text, FIELD(title),
	  .help = "head the graph with this, above the recorded command" },
	{ "reverse", 0, NULL, option_flag, FIELD(reverse),
	  .help = "merge stacks from the leaf, and hang the callers below" },
	{ "diff", 0, "BASE", option_text, FIELD(base_path),
	  .help = "colour by the change since the profile BASE" },
	{ "share", 0, NULL, option_flag, FIELD(share),
	  .help = "with --diff, compare shares of the whole, not amounts" },
	{ "no-comm", 0, NULL, option_flag, FIELD(no_comm), .help = "merge threads of all names" },
	{ "by-pid", 0, NULL, option_flag, FIELD(by_pid),
	  .help = "give each process a root box of its own" },
	{ "by-tid", 0, NULL, option_flag, FIELD(by_tid),
	  .help = "give each thread a root box of its own" },
	{ "by-label", 0, "KEY", option_text, FIELD(label_key),
	  .help = "give each value of a label a root box of its own" },
	{ "short", 0, NULL, option_flag, FIELD(short_names),
	  .help = "leave out template arguments and parameters" },
	{ 0 },
};

static const struct command flame_command = {
	.name = "prof-flame",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Draw a profile as a flame graph: one SVG, to zoom and search in a browser.",
	.options = flame_option_specs,
	.options_size = sizeof(struct flame_options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static void check_options(const struct flame_options *options)
{
	if (options->share && !options->base_path)
		cli_refuse("--share needs --diff");
	if (options->base_path && (options->by_pid || options->by_tid))
		cli_refuse("--diff cannot match processes or threads by their ids");
}

/* Two builds of a program seldom have one name, so a comparison leaves thread names out. */
static unsigned detail_of(const struct flame_options *options)
{
	return PROFILE_STATE | (options->no_comm || options->base_path ? 0 : PROFILE_COMM) |
	       (options->by_pid ? PROFILE_PID | PROFILE_PROCESS : 0) |
	       (options->by_tid ? PROFILE_TID : 0);
}

static struct error *draw(struct cli *cli, const struct flame_options *options)
{
	unsigned detail = detail_of(options);
	AUTO(profile) profile = profile_create(detail, options->label_key);
	AUTO(profile) base = options->base_path ? profile_create(detail, options->label_key) : NULL;
	SCOPED(graph) graph = { 0 };

	if (base)
		TRY(baseline_read(base, options->base_path, &cli->inputs));
	TRY(profile_read_inputs(profile, &cli->inputs));
	if (base)
		TRY(baseline_match(base, options->base_path, profile));
	profile_give_hints(profile, options->label_key, &cli->inputs);
	if (options->short_names)
		profile_shorten_names(profile, base);
	graph_init(&graph, profile, base, options);
	return write_svg(&graph, cli->output);
}

int main(int argc, char **argv)
{
	struct flame_options options;
	struct cli cli = cli_parse(&flame_command, argc, argv, &options);

	check_options(&options);
	return cli_finish(&cli, draw(&cli, &options));
}
