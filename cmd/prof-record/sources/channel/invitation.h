/* What a launched command is told, through its environment, about the recorder and the samplers. */
#pragma once

#include "prof-record/host/targets.h"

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

/* Whether a target or a descendant has loaded the sampler of `options`, or is about to. */
bool sampler_is_loaded(const struct record_options *options, const struct targets *targets);

/* The error for targets that have not loaded the language's sampler. */
MUST_CHECK NEVER_NULL struct error *sampler_not_loaded(enum sampled_language language);
