#include "base/cli.h"
#include "json.h"
#include "text.h"

#define FIELD(name) offsetof(struct top_options, name)

static const struct option_spec option_specs[] = {
	{ "by", 0, "function|line|module|thread", option_choice, FIELD(grouping),
	  .help = "what a row stands for", "function" },
	{ "sort", 0, "self|total", option_choice, FIELD(ordering),
	  .help = "which cost orders the rows", "self" },
	{ "limit", 'n', "N", option_count, FIELD(limit),
	  .help = "show N rows: otherwise all, or on a terminal a screenful", .minimum = 1 },
	{ "callers", 0, "RE", option_pattern, FIELD(callers),
	  .help = "show the callers and callees of the functions that match" },
	{ "source", 0, "RE", option_pattern, FIELD(source),
	  .help = "show the source of the functions that match, with each line's cost" },
	{ "source-dir", 0, "DIR", option_list, FIELD(source_folders),
	  .help = "look for source files here first; may be repeated" },
	{ "json", 0, NULL, option_flag, FIELD(json), .help = "write the rows as JSON" },
	{ 0 },
};

static const struct command top_command = {
	.name = "prof-top",
	.usage = "[OPTION]... [FILE]...",
	.summary = "Show where a profile's time goes: hot functions, their callers, their source.",
	.options = option_specs,
	.options_size = sizeof(struct top_options),
	.output = WRITES_TEXT,
	.reads_profiles = true,
};

static struct error *check_options(const struct top_options *options)
{
	int views = (options->grouping != BY_FUNCTION) + !!options->callers.text +
		    !!options->source.text;

	if (views <= 1)
		return NULL;
	return error_advise(error_create("--by, --callers and --source are different views"),
			    "Ask for one at a time.");
}

static void select_functions(struct ranking *ranking, const struct pattern *pattern)
{
	ranking_select(ranking, pattern);
	if (ranking->rows.count == 0)
		cli_notice("no function in the profile matches '%s'", pattern->text);
}

static struct error *show(const struct profile *profile, const struct top_options *options,
			  struct output *output)
{
	SCOPED(ranking) ranking = { 0 };

	ranking_init(&ranking, profile, options->grouping);
	if (options->callers.text) {
		select_functions(&ranking, &options->callers);
		ranking_add_calls(&ranking);
	} else if (options->source.text) {
		select_functions(&ranking, &options->source);
		ranking_add_lines(&ranking);
	}
	ranking_sort(&ranking, options->ordering);
	return (options->json ? write_json : write_text)(&ranking, options, output);
}

int main(int argc, char **argv)
{
	struct top_options options;
	struct cli cli = cli_parse(&top_command, argc, argv, &options);

	AUTO(profile) profile =
		profile_create(options.grouping == BY_THREAD ? PROFILE_COMM | PROFILE_TID : 0);
	struct error *error = check_options(&options);
	if (!error)
		error = profile_read_inputs(profile, &cli.inputs);
	if (!error)
		error = show(profile, &options, cli.output);
	return cli_finish(&cli, error);
}
