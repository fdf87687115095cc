#include "base/cli.h"
#include "import.h"

#define FIELD(name) offsetof(struct import_options, name)

static const struct option_spec specs[] = {
	{ "event", 0, "NAME", option_text, FIELD(event),
	  .help = "take this event, if there are several" },
	{ "sysroot", 0, "DIR", option_text, FIELD(sysroot),
	  .help = "look for the recorded machine's files under this folder" },
	{ "keep-secrets", 0, NULL, option_flag, FIELD(keep_secrets), .help = KEEP_SECRETS_HELP },
	{ 0 },
};

static const struct command import_command = {
	.name = "prof-import",
	.usage = "[OPTION]... [FILE]",
	.summary = "Unwind a recording of perf(1), and write it as a stream.",
	.options = specs,
	.options_size = sizeof(struct import_options),
	.output = WRITES_STREAM,
	.reads_to_end = true,
};

int main(int argc, char **argv)
{
	struct import_options options;
	struct cli cli = cli_parse(&import_command, argc, argv, &options);

	if (cli.inputs.count > 1)
		return cli_finish(&cli,
				  error_advise(error_create("only one file can be imported"),
					       "Import each, and join them with prof-merge."));
	options.path = cli.inputs.count ? cli.inputs.paths[0] : "-";
	options.notice = cli_notice;
	return cli_finish(&cli, import_perf_data(&options, &cli.output->sink, &cli.inputs.partial));
}
