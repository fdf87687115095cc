#include <unistd.h>

#include "base/cli.h"
#include "decode.h"

struct decode_options {
	bool text;
	bool json;
	bool records;
	bool backtrace;
};

#define FIELD(name) offsetof(struct decode_options, name)

static const struct option_spec decode_option_specs[] = {
	{ "text", 0, NULL, option_flag, FIELD(text), .help = "print samples as perf script does" },
	{ "json", 0, NULL, option_flag, FIELD(json),
	  .help = "print a JSON object for each sample" },
	{ "records", 0, NULL, option_flag, FIELD(records), .help = "list the stream's records" },
	{ "backtrace", 0, NULL, option_flag, FIELD(backtrace),
	  .help = "print threads and their stacks, as a debugger does" },
	{ 0 },
};

static const struct command decode_command = {
	.name = "prof-decode",
	.usage = "[--text | --json | --records | --backtrace] [OPTION]... [FILE]...",
	.summary =
		"Undo a stream's deltas, runs and compression: each sample whole, in time order.",
	.options = decode_option_specs,
	.options_size = sizeof(struct decode_options),
	.output = OPENS_OWN_OUTPUT,
	.reads_profiles = true,
};

int main(int argc, char **argv)
{
	struct decode_options options;
	struct cli cli = cli_parse(&decode_command, argc, argv, &options);
	int forms = options.text + options.json + options.records + options.backtrace;
	struct error *error;

	if (forms > 1)
		cli_refuse("--text, --json, --records and --backtrace exclude each other");
	cli_open_output(&cli, forms ? 0 : OUTPUT_PRIVATE);
	if (options.records)
		error = decode_to_records(&cli.inputs, cli.output);
	else if (options.backtrace)
		error = decode_to_backtraces(&cli.inputs, cli.output);
	else if (options.json)
		error = decode_to_text(&cli.inputs, print_as_json, cli.output);
	else if (options.text || isatty(cli.output->descriptor))
		error = decode_to_text(&cli.inputs, print_as_perf_script, cli.output);
	else
		error = decode_to_stream(&cli.inputs, cli.output);
	if (error) /* what precedes damage is worth having */
		error = error_first(error, output_flush(cli.output));
	return cli_finish(&cli, error);
}
