/* Fetches files by build id from the servers in DEBUGINFOD_URLS, and from no others. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum artifact { ARTIFACT_EXECUTABLE, ARTIFACT_DEBUG_FILE, ARTIFACT_COUNT };

struct debuginfod;

/* Returns NULL if no server is named. Nothing is loaded until the first fetch. */
struct debuginfod *debuginfod_create(void);

void debuginfod_destroy(struct debuginfod *servers);

/*
 * Sets `path`, which the caller frees, to a local copy, or to NULL if no server has the file.
 * Servers that have failed once are not waited for again.
 */
MUST_CHECK struct error *debuginfod_fetch(struct debuginfod *servers, enum artifact artifact,
					  const uint8_t *build_id, size_t size, char **path);
