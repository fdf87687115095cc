#include <errno.h>
#include <unistd.h>

#include "base/cli.h"
#include "prof-dump/core/threads.h"
#include "prof-dump/live.h"
#include "prof-dump/terminal.h"

#define FIELD(name) offsetof(struct dump_options, name)

static const struct option_spec dump_option_specs[] = {
	{ "pid", 'p', "PID", option_count, FIELD(pid), .help = "dump this running process",
	  .minimum = 1, .maximum = INT32_MAX },
	{ "native", 0, NULL, option_flag, FIELD(native),
	  .help = "show a runtime's own frames among those of the script" },
	{ "tasks", 0, NULL, option_flag, FIELD(tasks),
	  .help = "list goroutines and asyncio tasks too" },
	{ "sysroot", 0, "DIR", option_text, FIELD(sysroot),
	  .help = "look for the process's files under DIR first" },
	{ "keep-secrets", 0, NULL, option_flag, FIELD(keep_secrets), .help = KEEP_SECRETS_HELP },
	{ 0 },
};

static const struct command dump_command = {
	.name = "prof-dump",
	.usage = "[OPTION]... -p PID\n[OPTION]... CORE",
	.summary = "Show what each thread of a process is doing, or was when it dumped core.",
	.options = dump_option_specs,
	.options_size = sizeof(struct dump_options),
	.output = OPENS_OWN_OUTPUT,
};

static struct error *read_core(struct dump *dump, struct core *core, struct inputs *inputs)
{
	struct elf_file *elf = NULL;
	struct error *error = core_unpack(inputs->paths[0], &elf);

	if (error && error->code == ENOENT)
		error = error_advise(error, "Give a core file, or a running process with -p.");
	TRY(error);
	TRY(core_adopt(core, elf));
	dump_core_threads(dump, core);
	inputs->partial = TAKE(core->flaw);
	return NULL;
}

static struct error *run(const struct dump_options *options, struct cli *cli)
{
	SCOPED(core) core = { .sysroot = options->sysroot };
	SCOPED(dump) dump = { .options = *options };
	bool is_shown = isatty(cli->output->descriptor);

	TRY(options->pid ? dump_live_process(&dump, (int32_t)options->pid) :
			   read_core(&dump, &core, &cli->inputs));
	process_model_read_user_tasks(dump.model, 0, host_now(dump.host));
	TRY(is_shown ? dump_show(&dump, cli->output->descriptor) :
		       dump_write(&dump, &cli->output->sink));
	process_model_summarize(dump.model, cli_notice);
	if (dump.deadlocks && !is_shown)
		cli_notice("found %u deadlock%s", dump.deadlocks, dump.deadlocks == 1 ? "" : "s");
	return NULL;
}

int main(int argc, char **argv)
{
	struct dump_options options;
	struct cli cli = cli_parse(&dump_command, argc, argv, &options);

	if (cli.inputs.count + (options.pid != 0) != 1)
		cli_refuse("give either a process, with -p, or one core file");
	cli_open_output(&cli, OUTPUT_PRIVATE);
	return cli_finish(&cli, run(&options, &cli));
}
