/* What happens to a finished report: it is announced, and packed up or shown if that was asked. */
#pragma once

#include "folder.h"
#include "options.h"
#include "runner.h"

/* A viewer that will not start is reported, but is no error: the report is there. */
MUST_CHECK struct error *deliver_report(const struct report_folder *folder,
					const struct report_options *options,
					struct runner *runner);
