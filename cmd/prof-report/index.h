/* The report's front page. */
#pragma once

#include "processes.h"

struct index_contents {
	const struct profile *profile;
	const struct processes *processes;
	const char *title;  /* or NULL */
	int command_status; /* of the command that was recorded, or 0 */
};

MUST_CHECK struct error *write_index(const struct index_contents *contents, const char *path);
