/* What runs beside the samplers in a recording that has no other source of stacks. */
#pragma once

#include "base/table.h"
#include "host/procfs.h"

/* Set the first two fields, and zero the rest. */
struct unsampled_programs {
	struct host *host;
	const char *language;
	bool has_interpreter; /* of that language, which has started and loaded no sampler */
	struct buffer names;  /* of other programs that have done work, with commas between */
	struct table settled; /* the processes that need no further look, by id and name */
	struct table named;
};

void unsampled_programs_deinit(struct unsampled_programs *programs);

/* Looks at a process, which may be one that has a sampler. */
void unsampled_programs_examine(struct unsampled_programs *programs, int32_t pid);
