/* What a launched command is told, through its environment, about the recorder and the samplers. */
#pragma once

#include "prof-record/options.h"

/* The path of something in PREFIX/lib/profpipe. The caller frees it. */
char *installed_library(const char *name);

/*
 * Fills in `options->invitation`, and sets the variables if there is a command to inherit them.
 * Clears `options->sampler` if that was not built.
 */
MUST_CHECK struct error *invitation_issue(struct record_options *options);

/*
 * A launched interpreter that the sampler does not fit waits at the gate, so that it can be read
 * from outside from its first statement on. See profpipe-channel(5).
 */
bool gate_has_waiter(void);

/* Lets it go on, and all that come later. */
void gate_open(void);

/* The number by which samplers know a recording that begins now. It is never 0. */
uint32_t sampling_owner(const struct record_options *options);
