/* The steps from a command line to a finished report. */
#pragma once

#include "options.h"
#include "runner.h"

/*
 * Sets `*status` to what this command should exit with if there is no error. That covers a recorder
 * or a symbolizer that has failed and told the user why.
 */
MUST_CHECK struct error *make_report(const struct report_options *options, struct runner *runner,
				     int *status);
