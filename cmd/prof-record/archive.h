/*
 * Recordings in a folder, one after another. Each is named for the time at which it began, as in
 * 20260131T235959.250Z.samples, with ".part" after that until it is complete.
 */
#pragma once

#include "base/output.h"
#include "prof-record/folder.h"

struct archive;

/* `keep` is how many files stay, or 0 for all. `folder` must outlive the archive. */
struct archive *archive_create(const struct folder *folder, uint64_t keep);
void archive_destroy(struct archive *archive);
DEFINE_AUTO(archive);

/* Writes to whichever file is open. */
struct sink *archive_sink(struct archive *archive);

/* A file that is still open is left incomplete, or removed if it is empty. */
MUST_CHECK struct error *archive_begin_file(struct archive *archive);

/* Gives the open file its name, and removes the oldest of those that are too many. */
MUST_CHECK struct error *archive_complete_file(struct archive *archive);

/* What the file that was begun last is called once it is complete. */
const char *archive_file_name(const struct archive *archive);
