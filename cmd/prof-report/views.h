/* The files that other commands make of the report's stream: exports, flame graphs and the page. */
#pragma once

#include "folder.h"
#include "options.h"
#include "profile/profile.h"
#include "runner.h"

struct report_views {
	const struct report_options *options;
	struct runner *runner;
	struct report_folder *folder;
	const char *stream;	       /* its path */
	const struct profile *profile; /* what it holds, with PROFILE_PID */
	int command_status;	       /* of the command that was recorded, or 0 */
};

/* Adds them all to the folder. The page comes last, with a link to each of the others. */
MUST_CHECK struct error *write_views(const struct report_views *views);
