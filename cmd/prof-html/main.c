#include "base/cli.h"
#include "page.h"
#include "profile/baseline.h"
#include "profile/short_names.h"
#include "profile/summary.h"

#define FIELD(name) offsetof(struct html_options, name)

static const struct option_spec html_option_specs[] = {
	{ "title", 0, "TEXT", option_text, FIELD(title),
	  .help = "head the page with this, not with the recorded command" },
	{ "diff", 0, "BASE", option_text, FIELD(base_path),
	  .help = "show what grew and shrank since the profile BASE" },
	{ "share", 0, NULL, option_flag, FIELD(share),
	  .help = "with --diff, compare shares of the whole, not amounts" },
	OWN_CODE_OPTIONS(FIELD(own)),
	{ "source-dir", 0, "DIR", option_list, FIELD(source_folders),
	  .help = "look for source in DIR, and allow it into the page" },
	{ "no-source", 0, NULL, option_flag, FIELD(no_source), .help = "leave all source out" },
	{ "fact", 0, "NAME=TEXT", option_list, FIELD(facts),
	  .help = "state this in the heading too" },
	{ "link", 0, "FILE[=TEXT]", option_list, FIELD(links),
	  .help = "offer a file that will lie beside the page" },
	{ 0 },
};

static const struct command html_command = {
	.name = "prof-html",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Write one HTML page to explore a profile in: timeline, graphs, source.",
	.options = html_option_specs,
	.options_size = sizeof(struct html_options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static void check_options(const struct html_options *options)
{
	if (options->share && !options->base_path)
		cli_refuse("--share needs --diff");
	for (size_t i = 0; i < options->facts.count; i++)
		if (!strchr(options->facts.items[i], '='))
			cli_refuse("bad --fact: '%s' is not NAME=TEXT", options->facts.items[i]);
}

static struct error *explore(struct cli *cli, const struct html_options *options)
{
	AUTO(profile) base =
		options->base_path ? profile_create(PROFILE_LABELS | PROFILE_STATE, NULL) : NULL;
	SCOPED(timeline) timeline = { 0 };

	if (base)
		TRY(baseline_read(base, options->base_path, &cli->inputs));
	TRY(timeline_read(&timeline, &cli->inputs));
	if (base)
		TRY(baseline_match(base, options->base_path, timeline.profile));
	profile_give_hints(timeline.profile, NULL, &cli->inputs);
	profile_shorten_names(timeline.profile, base);
	return write_page(&(struct html_page){ options, &timeline, base }, cli->output);
}

int main(int argc, char **argv)
{
	struct html_options options;
	struct cli cli = cli_parse(&html_command, argc, argv, &options);

	check_options(&options);
	return cli_finish(&cli, explore(&cli, &options));
}
