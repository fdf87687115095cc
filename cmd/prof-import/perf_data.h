/* Takes the records out of a perf.data file or folder, or out of what perf writes to a pipe. */
#pragma once

#include "description.h"
#include "record_file.h"

/* Set `description`, and zero the rest. */
struct perf_data {
	struct description *description;
	/* The first has the header. With --threads, each of perf's threads writes one more. */
	LIST_OF(struct record_file) parts;
	bool is_unfinished;
	struct error *damage; /* the first that any part has met */
};

/* Reads the header, and of a file its sections, into the description. */
MUST_CHECK struct error *perf_data_open(struct perf_data *data, const char *path);
void perf_data_deinit(struct perf_data *data);

/*
 * Sets `record` to the next, decompressed if need be and valid until the next call. It is empty at
 * the end. An error means that the input is cut or damaged from here on.
 */
MUST_CHECK struct error *perf_data_next(struct perf_data *data, struct cursor *record);

/* Goes back to the first record. Call it once: until then, all of a pipe is held in memory. */
void perf_data_rewind(struct perf_data *data);

/* False once too much is being held for that. */
bool perf_data_can_look_further(const struct perf_data *data);
