#include <unistd.h>

#include "base/cli.h"
#include "prof-dump/live.h"
#include "prof-dump/terminal.h"

struct dump_options {
	uint64_t pid;
	bool native;
};

#define FIELD(name) offsetof(struct dump_options, name)

static const struct option_spec dump_option_specs[] = {
	{ "pid", 'p', "PID", option_count, FIELD(pid), .help = "dump this running process",
	  .minimum = 1, .maximum = INT32_MAX },
	{ "native", 0, NULL, option_flag, FIELD(native),
	  .help = "show a runtime's own frames among those of the script" },
	{ 0 },
};

static const struct command dump_command = {
	.name = "prof-dump",
	.usage = "[OPTION]... -p PID",
	.summary = "Show what each thread of a process is doing now.",
	.options = dump_option_specs,
	.options_size = sizeof(struct dump_options),
	.output = OPENS_OWN_OUTPUT,
};

int main(int argc, char **argv)
{
	struct dump_options options;
	struct cli cli = cli_parse(&dump_command, argc, argv, &options);

	if (!options.pid || cli.inputs.count)
		cli_refuse("give one process, with -p");
	cli_open_output(&cli, OUTPUT_PRIVATE);

	SCOPED(dump) dump = { .keeps_native = options.native };
	struct error *error = dump_live_process(&dump, (int32_t)options.pid);

	if (!error && isatty(cli.output->descriptor))
		error = dump_show(&dump, NULL, cli.output->descriptor);
	else if (!error)
		error = dump_write(&dump, &cli.output->sink);
	return cli_finish(&cli, error);
}
