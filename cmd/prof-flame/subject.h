/* What a picture is of, so that one which is passed on alone can be recognized. */
#pragma once

#include "profile/profile.h"

/* The one process that the input describes, as after prof-filter --pid. A zeroed one has none. */
struct subject {
	uint64_t recording_id;
	int32_t pid;
	struct buffer command;
	bool has_process;
	bool has_several;
};

void subject_deinit(struct subject *subject);

/* Reads the inputs into `profile`, and notes their processes on the way. */
MUST_CHECK struct error *subject_read(struct subject *subject, struct profile *profile,
				      struct inputs *inputs);

/* The command line of the process, or else of the recording; or NULL. */
const char *subject_command(struct subject *subject, const struct profile *profile);

/* Appends what is known of the pid, the host and the date, each after a separator if need be. */
void subject_describe_origin(const struct subject *subject, const struct profile *profile,
			     struct buffer *text);
