#include <unistd.h>

#include "base/cli.h"
#include "formats/input.h"
#include "live.h"
#include "profile/summary.h"
#include "view.h"

#define FIELD(name) offsetof(struct top_options, name)
#define LABEL_PREFIX "label:"

static struct error *option_row_key(const struct option_spec *spec, const char *text, void *field)
{
	struct row_key *key = field;

	*key = (struct row_key){ 0 };
	if (!text_has_prefix(text, LABEL_PREFIX))
		return option_choice(spec, text, &key->grouping);
	*key = (struct row_key){ BY_LABEL, text + strlen(LABEL_PREFIX) };
	return *key->label_key ? NULL : error_create("the label's key must follow " LABEL_PREFIX);
}

static const struct option_spec option_specs[] = {
	{ "by", 0, "function|line|module|thread|process|state|syscall|label:KEY", option_row_key,
	  FIELD(by), .help = "what a row stands for", "function" },
	{ "by-label", 0, "KEY", option_text, FIELD(section_key),
	  .help = "show the view once for each value of a label" },
	{ "sort", 0, "self|total", option_choice, FIELD(ordering),
	  .help = "which cost orders the rows", "self" },
	{ "limit", 'n', "N", option_count, FIELD(limit),
	  .help = "show N rows: otherwise all, or on a terminal a screenful", .minimum = 1 },
	{ "own", 0, NULL, option_flag, FIELD(rules.only_own),
	  .help = "show only the program's own functions, charged with what they call" },
	OWN_CODE_OPTIONS(FIELD(rules.own)),
	{ "callers", 0, "RE", option_pattern, FIELD(callers),
	  .help = "show the callers and callees of the functions that match" },
	{ "source", 0, "RE", option_pattern, FIELD(source),
	  .help = "show the source of the functions that match, with each line's cost" },
	{ "asm", 0, "RE", option_pattern, FIELD(assembly),
	  .help = "show the instructions of the functions that match, with their costs" },
	{ "sysroot", 0, "DIR", option_text, FIELD(sysroot),
	  .help = "for --asm, look for binaries under this folder first" },
	{ "live", 0, NULL, option_flag, FIELD(live),
	  .help = "keep the table up to date, as top(1) does" },
	{ "window", 0, "DURATION", option_duration, FIELD(window),
	  .help = "with --live, how far back samples count at most", "10s" },
	{ "source-dir", 0, "DIR", option_list, FIELD(source_folders),
	  .help = "look for source files here first; may be repeated" },
	{ "short", 0, NULL, option_flag, FIELD(short_names),
	  .help = "leave out template arguments and parameters, as on a terminal" },
	{ "no-short", 0, NULL, option_flag, FIELD(full_names),
	  .help = "show whole names, on a terminal too" },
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
	int views = (options->by.grouping != BY_FUNCTION) + !!options->callers.text +
		    !!options->source.text + !!options->assembly.text;

	if (views > 1)
		return error_advise(
			error_create("--by, --callers, --source and --asm are different views"),
			"Ask for one at a time.");
	if (options->assembly.text && options->json)
		return error_advise(error_create("--asm is text, and cannot go with --json"),
				    "prof-decode --json gives the address of each sample.");
	if (options->live && (options->json || options->section_key || selecting_pattern(options)))
		return error_advise(
			error_create("--live shows a table, of any kind that --by names"),
			"Press Enter on a function to see its callers.");
	if (options->by.label_key && options->section_key)
		return error_advise(error_create("--by-label cannot split the rows of --by label"),
				    "Choose the samples of one value with prof-filter --label.");
	return NULL;
}

static struct error *show(const struct top_options *options, struct cli *cli)
{
	const char *label_key = options->section_key ?: options->by.label_key;
	AUTO(profile) profile = profile_create(top_view_detail(options), label_key);
	AUTO(reader) reader = trimmer_open(input_open(&cli->inputs, NULL), &options->rules);
	SCOPED(top_view) view = { 0 };
	const struct pattern *pattern = selecting_pattern(options);

	TRY(profile_read(profile, reader));
	profile_give_hints(profile, label_key, &cli->inputs);
	top_view_init(&view, profile, options);
	if (pattern && !top_view_has_match(&view))
		cli_notice("no function in the profile matches '%s'", pattern->text);
	return (options->json ? write_json : write_text)(&view, cli->output);
}

int main(int argc, char **argv)
{
	struct top_options options;
	struct cli cli = cli_parse(&top_command, argc, argv, &options);
	bool for_terminal = !options.json && isatty(cli.output->descriptor);

	options.short_names = !options.full_names && (options.short_names || for_terminal);
	struct error *error = check_options(&options);
	if (!error)
		error = options.live ? show_live(&options, &cli.inputs) : show(&options, &cli);
	return cli_finish(&cli, error);
}
