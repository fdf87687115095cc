/* The table on the whole terminal, kept up to date as samples come. */
#pragma once

#include "base/inputs.h"
#include "options.h"

/* Returns when the user quits. A signal ends the program, once the terminal is as it was. */
MUST_CHECK struct error *show_live(const struct top_options *options, struct inputs *inputs);
