/*
 * What every command does at its edges: options, messages, the output file, Ctrl-C and the exit
 * status. Only cmd/ calls this; it is the one part of libcommon that prints and exits.
 */
#pragma once

#include "base/inputs.h"
#include "base/options.h"
#include "base/output.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_REGRESSION = 1,
	EXIT_TROUBLE = 2, /* bad usage, bad input or an I/O error */
	EXIT_PARTIAL = 3,
	EXIT_LAUNCHER_TROUBLE = 125, /* EXIT_TROUBLE, while another program's status is passed on */
};

enum command_output {
	WRITES_TEXT,
	WRITES_BINARY,
	WRITES_STREAM, /* binary, and private to its owner */
	OPENS_OWN_OUTPUT,
};

struct command {
	const char *name;
	const char *usage;   /* what follows the name; a line for each form */
	const char *summary; /* one sentence */
	const struct option_spec *options;
	size_t options_size; /* of the struct that `options` fills */
	enum command_output output;
	const char *output_help;     /* replaces the usual help for -o */
	bool reads_profiles;	     /* adds --from and --event, and implies the next */
	bool reads_to_end;	     /* it outlasts one Ctrl-C while it reads a pipe */
	bool options_end_at_operand; /* the operands are a program and its arguments */
};

struct cli {
	struct inputs inputs;	 /* the operands; `paths` ends with NULL, as argv does */
	const char *output_path; /* -o, or NULL */
	struct output *output;	 /* open unless OPENS_OWN_OUTPUT; cli_finish() commits it */
	bool quiet;
	struct option_group options;
};

/* Zeroes and fills `options`. Exits after --help, --version or bad usage. */
struct cli cli_parse(const struct command *command, int argc, char **argv, void *options);

/* Opens cli->output, for a command with OPENS_OWN_OUTPUT. Exits if that fails. */
void cli_open_output(struct cli *cli, unsigned flags);

/*
 * Commits the output unless there is an error, reports and destroys `error`, warns of partial
 * input, and releases what cli_parse() made. Returns the exit status.
 */
int cli_finish(struct cli *cli, struct error *error);

/* Reports bad usage and exits. */
_Noreturn void cli_refuse(const char *format, ...) PRINTF_LIKE(1);

/* Prints the message and the remedy, even with -q, and destroys the error. */
void cli_report(struct error *error);

/* Prints "prof-NAME: " and one line, unless -q was given. Control characters are spelled out. */
void cli_notice(const char *format, ...) PRINTF_LIKE(1);
