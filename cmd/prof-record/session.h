/* A run of the recorder: when recordings begin and end, and where they go. */
#pragma once

#include "prof-record/host/launch.h"
#include "prof-record/options.h"

/* Records as the options say, until that is done or a signal asks. */
MUST_CHECK struct error *session_run(const struct record_options *options, struct cli *cli,
				     struct launch *launch);
