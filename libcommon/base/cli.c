#include "base/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/interrupt.h"

/* These are global because any part of a command may print a message, or exit. */
static const char *program_name = "profpipe";
static bool program_is_quiet;
static int trouble_status = EXIT_TROUBLE;

struct requests {
	bool help;
	bool version;
};

static const struct option_spec input_options[] = {
	{ "from", 0, "auto|stream|folded|perf|pprof|json", option_choice,
	  offsetof(struct inputs, format),
	  .help = "read this format, whatever the input looks like" },
	{ "event", 0, "NAME", option_text, offsetof(struct inputs, event),
	  .help = "take this event or sample type, of several in the input" },
	{ "keep-secrets", 0, NULL, option_flag, offsetof(struct inputs, keep_secrets),
	  .help = KEEP_SECRETS_HELP },
	{ 0 },
};

static const struct option_spec request_options[] = {
	{ "help", 'h', NULL, option_flag, offsetof(struct requests, help),
	  .help = "show this help" },
	{ "version", 0, NULL, option_flag, offsetof(struct requests, version),
	  .help = "show the version" },
	{ 0 },
};

static const struct option_spec no_options[] = { { 0 } };

/* One write, so that the messages of a pipeline do not interleave. */
static void print_message(const char *message, const char *remedy)
{
	SCOPED(buffer) text = { 0 };

	buffer_printf(&text, "%s: ", program_name);
	escape_printable(&text, message);
	if (remedy) {
		buffer_add_text(&text, "\n  ");
		escape_printable(&text, remedy);
	}
	buffer_add_byte(&text, '\n');
	fwrite(text.bytes, 1, text.size, stderr);
}

void cli_report(struct error *error)
{
	print_message(error->message, error->remedy);
	error_destroy(error);
}

void cli_notice(const char *format, ...)
{
	AUTO_FREE char *message = FORMATTED(format);

	if (!program_is_quiet)
		print_message(message, NULL);
}

/* Skips exit handlers: the caller's allocations are still live, and are no leak. */
static _Noreturn void exit_with(struct error *error)
{
	int status = error ? trouble_status : EXIT_DONE;

	if (error)
		cli_report(error);
	interrupt_remove_draft();
	_exit(status);
}

static _Noreturn void exit_for_usage(struct error *error)
{
	exit_with(error->remedy ? error : error_advise(error, "See '%s --help'.", program_name));
}

void cli_refuse(const char *format, ...)
{
	exit_for_usage(error_create("%s", FORMATTED(format)));
}

static void exit_for_memory(void)
{
	fprintf(stderr, "%s: out of memory\n  Allow more memory, or give it less input.\n",
		program_name);
	interrupt_remove_draft();
	_exit(trouble_status);
}

static void describe_command(const struct command *command, const struct option_group *groups,
			     struct buffer *help)
{
	const char *lead = "usage:";

	for (const char *form = command->usage; *form; lead = "      ") {
		int length = (int)strcspn(form, "\n");

		buffer_printf(help, "%s %s %.*s\n", lead, command->name, length, form);
		form += length + (form[length] == '\n');
	}
	buffer_printf(help, "\n%s\n\n", command->summary);
	options_describe(groups, help);
	buffer_printf(help, "\nSee %s(1) and profpipe(7).\n", command->name);
}

static struct error *answer(const struct requests *requests, const struct command *command,
			    const struct option_group *groups)
{
	AUTO(output) output = NULL;

	TRY(output_open(NULL, 0, &output));
	if (requests->help)
		describe_command(command, groups, &output->buffer);
	else
		buffer_printf(&output->buffer, "%s (profpipe) %s\n", command->name,
			      PROFPIPE_VERSION);
	return output_commit(output);
}

/* Whether "--" and a program follow. Asked before parsing, since bad usage then exits with 125. */
static bool names_a_program(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (!strcmp(argv[i], "--"))
			return true;
	return false;
}

static void parse_arguments(const struct command *command, int argc, char **argv, struct cli *cli)
{
	const struct option_spec common_options[] = {
		{ "output", 'o', "PATH", option_text, offsetof(struct cli, output_path),
		  .help = command->output_help ? command->output_help :
						 "write to this file, not to standard output" },
		{ "quiet", 'q', NULL, option_flag, offsetof(struct cli, quiet),
		  .help = "print no summaries or notices" },
		{ 0 },
	};
	struct requests requests = { 0 };
	const struct option_group groups[] = {
		cli->options,
		{ command->reads_profiles ? input_options : no_options, &cli->inputs },
		{ common_options, cli },
		{ request_options, &requests },
		{ 0 },
	};
	int first = argc;

	struct error *error =
		options_parse(groups, argc, argv, command->options_end_at_operand, &first);
	if (error)
		exit_for_usage(error);
	if (requests.help || requests.version)
		exit_with(answer(&requests, command, groups));
	cli->inputs.paths = argv + first;
	cli->inputs.count = (size_t)(argc - first);
}

static bool is_pipe(const char *path)
{
	struct stat status;
	int failed = strcmp(path, "-") != 0 ? stat(path, &status) : fstat(STDIN_FILENO, &status);

	return !failed && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static bool reads_a_pipe(const struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (is_pipe(inputs->paths[i]))
			return true;
	return inputs->count == 0 && is_pipe("-");
}

/* Turns the file size limit into a failed write. Unlike SIG_IGN, it is not inherited. */
static void let_write_fail(int number)
{
	(void)number;
}

/*
 * A file that took the number of a closed standard stream would get its messages. /dev/null holds
 * the place, opened the wrong way round so that using the stream still fails.
 */
static void reserve_standard_descriptors(void)
{
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
		if (fcntl(descriptor, F_GETFD) < 0)
			open("/dev/null",
			     (descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

struct cli cli_parse(const struct command *command, int argc, char **argv, void *options)
{
	static const unsigned output_flags[] = {
		[WRITES_TEXT] = 0,
		[WRITES_BINARY] = OUTPUT_BINARY,
		[WRITES_STREAM] = OUTPUT_BINARY | OUTPUT_PRIVATE,
	};
	struct cli cli = {
		.inputs.notice = cli_notice,
		.options = { command->options ? command->options : no_options, options },
	};

	program_name = command->name;
	reserve_standard_descriptors();
	memory_on_exhaustion(exit_for_memory);
	if (signal(SIGXFSZ, let_write_fail) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	if (options)
		memset(options, 0, command->options_size);
	if (command->options_end_at_operand && names_a_program(argc, argv))
		trouble_status = EXIT_LAUNCHER_TROUBLE;
	parse_arguments(command, argc, argv, &cli);
	program_is_quiet = cli.quiet;
	if (command->options_end_at_operand && cli.inputs.count > 0)
		trouble_status = EXIT_LAUNCHER_TROUBLE;
	if ((command->reads_profiles || command->reads_to_end) && reads_a_pipe(&cli.inputs))
		interrupt_outlast_first();
	if (command->output != OPENS_OWN_OUTPUT)
		cli_open_output(&cli, output_flags[command->output]);
	return cli;
}

void cli_open_output(struct cli *cli, unsigned flags)
{
	struct error *error = output_open(cli->output_path, flags, &cli->output);

	if (error)
		exit_with(error);
	interrupt_set_draft(cli->output->draft);
}

int cli_finish(struct cli *cli, struct error *error)
{
	AUTO(error) partial = TAKE(cli->inputs.partial);

	if (!error && cli->output)
		error = output_commit(cli->output);
	output_destroy(TAKE(cli->output));
	interrupt_set_draft(NULL);
	options_release(&cli->options);
	if (error) {
		cli_report(error);
		return trouble_status;
	}
	if (!partial)
		return EXIT_DONE;
	cli_report(error_wrap(TAKE(partial), "warning"));
	return EXIT_PARTIAL;
}
