/* The commands are installed side by side, so they find each other with any PATH. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The path of another command, or its bare name if that is not known. The caller frees it. */
char *installed_command(const char *name);

/*
 * Starts the command `arguments[0]`, with `standard` as its standard input, output and error.
 * The caller waits for it.
 */
MUST_CHECK struct error *installed_command_start(const char *const *arguments,
						 const int standard[3], pid_t *pid);
