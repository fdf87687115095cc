/* The inputs that a command was given, as they pass from its command line to the readers. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The order of the words of --from. */
enum input_format { FROM_AUTO, FROM_STREAM, FROM_FOLDED, FROM_PERF, FROM_PPROF, FROM_JSON };

#define KEEP_SECRETS_HELP "do not mask passwords and tokens in command lines"

struct inputs {
	char **paths; /* "-" is standard input, and so is having none */
	size_t count;
	enum input_format format;
	const char *event; /* which event or sample type to take, or NULL for the usual one */
	bool keep_secrets;

	/* Tells the user of a choice made for them. May be NULL. */
	void (*notice)(const char *format, ...) PRINTF_LIKE(1);

	/* Set by reading: why the first partial input is so. The inputs' owner destroys it. */
	struct error *partial;
};
