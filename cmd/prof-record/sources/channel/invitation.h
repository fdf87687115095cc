/* What a launched command is told, through its environment, about the recorder and the samplers. */
#pragma once

#include "prof-record/options.h"

/* Fills in `options->invitation`, and sets the variables if there is a command to inherit them. */
MUST_CHECK struct error *invitation_issue(struct record_options *options);

/* The language as --lang spells it. */
const char *language_name(enum script_language language);

/* The error for targets that have not loaded the language's sampler. */
MUST_CHECK NEVER_NULL struct error *sampler_not_loaded(enum script_language language);
