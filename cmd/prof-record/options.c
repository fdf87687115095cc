#include "prof-record/options.h"

#include "base/clock.h"

#define FIELD(name) offsetof(struct record_options, name)

static struct error *option_language(const struct option_spec *spec, const char *text, void *field)
{
	enum script_language *language = field;

	TRY(option_choice(spec, text, language));
	*language += LANGUAGE_RUBY;
	return NULL;
}

static const struct option_spec specs[] = {
	{ "pid", 'p', "PID[,PID]", option_list, FIELD(pids),
	  .help = "record these processes, with their threads and children" },
	{ "name", 'n', "NAME", option_list, FIELD(names),
	  .help = "record every process of exactly this name" },
	{ "rate", 'F', "HZ", option_count, FIELD(rate), .help = "samples a second, for each thread",
	  .fallback = "999", .minimum = 1, .maximum = 20000 },
	{ "duration", 'd', "DURATION", option_duration, FIELD(duration),
	  .help = "stop after this long, as in 10, 500ms or 5m" },
	{ "max-samples", 0, "N", option_count, FIELD(max_samples),
	  .help = "stop after this many samples", .minimum = 1 },
	{ "mode", 0, "cpu|wall", option_choice, FIELD(mode),
	  .help = "wall samples threads that wait, too", .fallback = "cpu" },
	{ "backend", 0, "auto|perf|ptrace", option_choice, FIELD(backend),
	  .help = "how to sample; auto uses ptrace where perf is denied", .fallback = "auto" },
	{ "unwind", 0, "auto|fp", option_choice, FIELD(unwind),
	  .help = "fp follows frame pointers only", .fallback = "auto" },
	{ "stack-size", 0, "BYTES", option_count, FIELD(stack_size),
	  .help = "how much stack the kernel copies for a sample", .fallback = "49152",
	  .minimum = 512, .maximum = 65528 },
	{ "deep", 0, NULL, option_flag, FIELD(deep),
	  .help = "go on past that copy, in the target's live memory" },
	{ "label", 0, "KEY=VALUE", option_list, FIELD(labels),
	  .help = "put this label on every sample; may be repeated" },
	{ "regions-only", 0, NULL, option_flag, FIELD(regions_only),
	  .help = "keep only samples inside the regions that the program marks" },
	{ "lang", 0, "ruby|perl", option_language, FIELD(language),
	  .help = "sample the script's stacks, not the interpreter's" },
	{ "trigger", 0, "DIR", option_text, FIELD(trigger),
	  .help = "record from each 'touch DIR/start' to 'touch DIR/stop', into DIR" },
	{ "rotate", 0, "DURATION", option_duration, FIELD(rotation),
	  .help = "begin a new file this often, in the folder that -o names" },
	{ "keep", 0, "N", option_count, FIELD(keep),
	  .help = "with --rotate or --trigger, remove all but the newest N files", .minimum = 1 },
	{ 0 },
};

static const struct command record_command = {
	.name = "prof-record",
	.usage = "[OPTION]... -p PID[,PID]\n"
		 "[OPTION]... -n NAME\n"
		 "[OPTION]... -- COMMAND [ARGUMENT]...",
	.summary = "Sample the stacks of running programs, and write them as a stream.",
	.options = specs,
	.options_size = sizeof(struct record_options),
	.output = OPENS_OWN_OUTPUT,
	.options_end_at_operand = true,
};

static void check_targets(const struct record_options *options)
{
	bool attaches = options->pids.count || options->names.count;

	if (!attaches && !options->command)
		cli_refuse("nothing to record: give -p PID, -n NAME or -- COMMAND");
	if (attaches && options->command)
		cli_refuse("cannot both attach to a process and launch '%s'", options->command[0]);
}

static void check_labels(const struct text_list *labels)
{
	if (labels->count > MAX_LABELS)
		cli_refuse("--label: there may be %d labels at most", MAX_LABELS);
	for (size_t i = 0; i < labels->count; i++) {
		const char *text = labels->items[i];

		if (strlen(text) > MAX_TEXT_SIZE)
			cli_refuse("--label: a label may take %d bytes at most", MAX_TEXT_SIZE);
		if (text[0] == '=' || !strchr(text, '='))
			cli_refuse("--label: '%s' is not KEY=VALUE", text);
	}
}

static void check_destination(const struct record_options *options, const char *path)
{
	if (options->trigger && path)
		cli_refuse("-o cannot go with --trigger, which records into its own folder");
	if (options->rotation && !options->trigger && (!path || strcmp(path, "-") == 0))
		cli_refuse("--rotate needs a folder: give -o DIR");
	if (options->rotation && options->rotation < 100 * MILLISECOND)
		cli_refuse("--rotate must be at least 100ms");
	if (options->keep && !options->rotation && !options->trigger)
		cli_refuse("--keep needs --rotate or --trigger");
}

struct cli record_options_parse(int argc, char **argv, struct record_options *options)
{
	struct cli cli = cli_parse(&record_command, argc, argv, options);

	options->command = cli.inputs.count ? cli.inputs.paths : NULL;
	check_targets(options);
	check_labels(&options->labels);
	check_destination(options, cli.output_path);
	return cli;
}

int64_t record_period(const struct record_options *options)
{
	return SECOND / (int64_t)options->rate;
}
