/*
 * A folder that the recorder writes in, and that others may write in too. It is held by its
 * descriptor, and nothing here follows a link that someone else has planted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct folder {
	const char *path; /* for messages */
	int descriptor;	  /* -1 until it is opened; for its user to close */
};

/* Makes the folder, for its owner alone, if it is not there. `path` must outlive it. */
MUST_CHECK struct error *folder_open(const char *path, struct folder *folder);

/* Fails if a running recorder has done the same, and either of the two needs it for itself. */
MUST_CHECK struct error *folder_claim(const struct folder *folder, bool is_exclusive);

/* Returns whether there was such a file. */
bool folder_remove(const struct folder *folder, const char *name);

/* These return a descriptor to write to, or -1 with errno set. The first takes no existing file. */
int folder_create(const struct folder *folder, const char *name, mode_t mode);
int folder_append(const struct folder *folder, const char *name, mode_t mode);

/* The error for a file that could not be written, from errno. */
MUST_CHECK NEVER_NULL struct error *folder_failure(const struct folder *folder, const char *name);
