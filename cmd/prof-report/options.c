#include "options.h"

#define DEFAULT_FOLDER "profile-report"

static struct error *option_passed_on(const struct option_spec *spec, const char *text, void *field)
{
	if (spec->argument)
		arguments_add(field, "--%s=%s", spec->name, text);
	else
		arguments_add(field, "--%s", spec->name);
	return NULL;
}

/* Wall mode, which --wakers implies, gets --tasks: a program may do all its waiting in tasks. */
static struct error *option_mode(const struct option_spec *spec, const char *text, void *field)
{
	TRY(option_passed_on(spec, text, field));
	if (!spec->argument || !strcmp(text, "wall"))
		arguments_add(field, "--tasks");
	return NULL;
}

#define FIELD(name) offsetof(struct report_options, name)
#define TARGET option_passed_on, FIELD(targets)
#define RECORDER option_passed_on, FIELD(for_recorder)
#define MODE option_mode, FIELD(for_recorder)
#define SYMBOLIZER option_passed_on, FIELD(for_symbolizer)
#define PAGE option_passed_on, FIELD(for_page)

static const struct option_spec specs[] = {
	{ "title", 0, "TEXT", PAGE, .help = "head the report with this" },
	{ "archive", 0, NULL, option_flag, FIELD(archive), .help = "pack it into DIR.tar.gz too" },
	{ "open", 0, NULL, option_flag, FIELD(open), .help = "show it in a browser" },
	{ "kcachegrind", 0, NULL, option_flag, FIELD(kcachegrind),
	  .help = "show it in KCachegrind instead" },
	OWN_CODE_OPTIONS(FIELD(own)),
	{ "keep-secrets", 0, NULL, option_flag, FIELD(keep_secrets), .help = KEEP_SECRETS_HELP },
	{ "pid", 'p', "PID[,PID]", TARGET, .help = "record these processes" },
	{ "name", 'n', "NAME", TARGET, .help = "record every process of this name" },
	{ "all", 'a', NULL, TARGET, .help = "record every process of the machine" },
	{ "cgroup", 0, "PATH", TARGET, .help = "record every process in this cgroup" },
	{ "event", 'e', "NAME", option_text, FIELD(event),
	  .help = "sample this event, or take it from the files" },
	{ "rate", 'F', "HZ", RECORDER, .help = "samples a second" },
	{ "period", 0, "N", RECORDER, .help = "take a sample every N events" },
	{ "wakers", 0, NULL, MODE, .help = "as in prof-record" },
	{ "tasks", 0, NULL, RECORDER, .help = "as in prof-record; wall mode implies it" },
	{ "duration", 'd', "DURATION", RECORDER, .help = "stop recording after this long" },
	{ "max-samples", 0, "N", RECORDER, .help = "stop recording after this many samples" },
	{ "mode", 0, "cpu|wall", MODE, .help = "as in prof-record" },
	{ "backend", 0, "NAME", RECORDER, .help = "as in prof-record" },
	{ "unwind", 0, "auto|fp", RECORDER, .help = "as in prof-record" },
	{ "stack-size", 0, "BYTES", RECORDER, .help = "as in prof-record" },
	{ "deep", 0, NULL, RECORDER, .help = "as in prof-record" },
	{ "label", 0, "KEY=VALUE", RECORDER, .help = "as in prof-record" },
	{ "regions-only", 0, NULL, RECORDER, .help = "as in prof-record" },
	{ "lang", 0, "NAME", RECORDER, .help = "as in prof-record (default auto)" },
	{ "native", 0, NULL, RECORDER, .help = "as in prof-record" },
	{ "debug-dir", 0, "DIR", SYMBOLIZER, .help = "as in prof-symbolize" },
	{ "sysroot", 0, "DIR", option_text, FIELD(sysroot), .help = "as in prof-symbolize" },
	{ "no-inline", 0, NULL, SYMBOLIZER, .help = "as in prof-symbolize" },
	{ "no-cache", 0, NULL, SYMBOLIZER, .help = "as in prof-symbolize" },
	{ "from", 0, "FORMAT", SYMBOLIZER, .help = "as in prof-symbolize" },
	{ "source-dir", 0, "DIR", PAGE, .help = "as in prof-html" },
	{ "no-source", 0, NULL, PAGE, .help = "leave all source out of the page" },
	{ 0 },
};

static const struct command report_command = {
	.name = "prof-report",
	.usage = "[OPTION]... -- COMMAND [ARGUMENT]...\n"
		 "[OPTION]... -p PID[,PID]\n"
		 "[OPTION]... -n NAME\n"
		 "[OPTION]... [FILE]...",
	.summary = "Record a program, or take recordings, and leave a folder to browse.",
	.options = specs,
	.options_size = sizeof(struct report_options),
	.output = OPENS_OWN_OUTPUT,
	.output_help = "the report's folder (default " DEFAULT_FOLDER ")",
};

/* What follows "--" is a command, and any other operand is a file. Gives NULL without "--". */
static char **find_command(char **argv)
{
	while (*argv && strcmp(*argv, "--") != 0)
		argv++;
	return *argv ? argv + 1 : NULL;
}

static void check_options(const struct report_options *options, char **operands)
{
	if (options->command && operands[0] && operands != options->command)
		cli_refuse("cannot both read %s and launch a command", operands[0]);
	if (options->command && !options->command[0])
		cli_refuse("no command follows --");
	if (options->targets.count && !options->command && operands[0])
		cli_refuse("cannot both attach to a process and read %s", operands[0]);
	if (options->inputs && options->for_recorder.count)
		cli_refuse("%s is for recording: give -p PID, -n NAME or -- COMMAND",
			   options->for_recorder.items[0]);
	if (!strcmp(options->folder, "-"))
		cli_refuse("a report is a folder, and cannot go to standard output");
}

struct cli report_options_parse(int argc, char **argv, struct report_options *options)
{
	struct command command = report_command;
	char **launched = find_command(argv);

	command.options_end_at_operand = launched;
	struct cli cli = cli_parse(&command, argc, argv, options);
	options->command = launched;
	options->inputs = launched || options->targets.count ? NULL : cli.inputs.paths;
	options->folder = cli.output_path ? cli.output_path : DEFAULT_FOLDER;
	options->quiet = cli.quiet;
	check_options(options, cli.inputs.paths);

	struct arguments *first_reader =
		options->inputs ? &options->for_importer : &options->for_recorder;
	if (options->keep_secrets)
		arguments_add(first_reader, "--keep-secrets");
	if (options->sysroot)
		arguments_add(&options->for_importer, "--sysroot=%s", options->sysroot);
	arguments_extend(&options->for_symbolizer, options->for_importer.items);
	if (options->event)
		arguments_add(first_reader, "--event=%s", options->event);
	return cli;
}

void report_options_deinit(struct report_options *options)
{
	arguments_deinit(&options->targets);
	arguments_deinit(&options->for_recorder);
	arguments_deinit(&options->for_importer);
	arguments_deinit(&options->for_symbolizer);
	arguments_deinit(&options->for_page);
}
