/* The report's front page, which prof-html makes. */
#pragma once

#include "folder.h"
#include "options.h"
#include "runner.h"

struct index_contents {
	const struct report_options *options;
	const char *stream; /* its path */
	size_t process_count;
	int command_status; /* of the command that was recorded, or 0 */
};

/* Adds the page to the folder, with a link to each file that is there already. */
MUST_CHECK struct error *write_index(const struct index_contents *contents,
				     struct report_folder *folder, struct runner *runner);
