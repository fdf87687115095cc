/*
 * Recordings in a folder, one after another. Each is named for the time at which it began, as in
 * 20260131T235959.250Z.samples, with ".part" after that until it is complete.
 */
#pragma once

#include <stdio.h>

#include "base/output.h"
#include "prof-record/output/trigger.h"

struct rotation {
	struct sink sink; /* writes to whichever file is open */
	const struct folder *folder;
	const struct trigger *trigger; /* whose log is told of each complete file; or NULL */
	uint64_t keep;		       /* how many files stay, or 0 for all */
	FILE *file;
	char *name; /* of the file that was begun last, once it is complete */
	char *draft_name;
	int64_t name_time; /* in milliseconds since the epoch */
};

/* `folder` must outlive the rotation. */
void rotation_init(struct rotation *rotation, const struct folder *folder, uint64_t keep);

/* Leaves the open file incomplete, or removes it if it is empty. Another may be begun. */
void rotation_deinit(struct rotation *rotation);

/* Calls rotation_deinit() first. The samples of the new file begin `age` before now. */
MUST_CHECK struct error *rotation_begin_file(struct rotation *rotation, int64_t age);

/* Gives the open file its name, and removes the oldest of those that are too many. */
MUST_CHECK struct error *rotation_complete_file(struct rotation *rotation);
