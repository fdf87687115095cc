/*
 * Recordings in a folder, one after another. Each is named for the time at which it began, as in
 * 20260131T235959.250Z.samples, with ".part" after that until it is complete.
 */
#pragma once

#include "base/output.h"
#include "prof-record/output/folder.h"

struct rotation;

/* `keep` is how many files stay, or 0 for all. `folder` must outlive the rotation. */
struct rotation *rotation_create(const struct folder *folder, uint64_t keep);
void rotation_destroy(struct rotation *rotation);

/* Writes to whichever file is open. */
struct sink *rotation_sink(struct rotation *rotation);

/*
 * Its samples begin `age` before now. A file that is still open is left incomplete, or removed if
 * it is empty.
 */
MUST_CHECK struct error *rotation_begin_file(struct rotation *rotation, int64_t age);

/* Gives the open file its name, and removes the oldest of those that are too many. */
MUST_CHECK struct error *rotation_complete_file(struct rotation *rotation);

/* What the file that was begun last is called once it is complete. */
const char *rotation_file_name(const struct rotation *rotation);
