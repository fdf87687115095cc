/* Takes the records out of a perf.data file or folder, or out of what perf writes to a pipe. */
#pragma once

#include "description.h"

struct perf_data;

/* Reads the header, and of a file its sections. `description` must outlive the result. */
MUST_CHECK struct error *perf_data_open(const char *path, struct description *description,
					struct perf_data **result);
void perf_data_destroy(struct perf_data *data);
DEFINE_AUTO(perf_data);

/*
 * Sets `record` to the next, decompressed if need be and valid until the next call. It is empty at
 * the end. An error means that the input is cut or damaged from here on.
 */
MUST_CHECK struct error *perf_data_next(struct perf_data *data, struct cursor *record);

/* Goes back to the first record. Call it once: until then, all of a pipe is held in memory. */
void perf_data_rewind(struct perf_data *data);

/* False once too much is being held for that. */
bool perf_data_can_look_further(const struct perf_data *data);

/* The folder that has the header's file, with its closing slash; NULL for standard input. */
const char *perf_data_folder(const struct perf_data *data);

/* When the file was last written, since the epoch; 0 for a pipe. */
int64_t perf_data_time(const struct perf_data *data);
