/* The records in one file or pipe that perf has written, with its compression undone. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct record_file;

/* Takes over `descriptor`. Until it is told otherwise, all of the input counts as records. */
struct record_file *record_file_create(int descriptor);
void record_file_destroy(struct record_file *file);
DEFINE_AUTO(record_file);

int record_file_descriptor(const struct record_file *file);

/* Sets `start` to at least the first `size` bytes, or to all that there are. Call it first. */
MUST_CHECK struct error *record_file_peek(struct record_file *file, size_t size,
					  struct cursor *start);

/* Copies a pipe to a temporary file, and from then on reads that. */
MUST_CHECK struct error *record_file_save(struct record_file *file);

/* Says where the records lie. An `end` of UINT64_MAX is that of the input. */
void record_file_limit(struct record_file *file, uint64_t start, uint64_t end);

/*
 * Sets `record` to the next, valid until the next call. It is empty at the end. An error means that
 * the input is cut or damaged from here on.
 */
MUST_CHECK struct error *record_file_next(struct record_file *file, struct cursor *record);

/* Goes back to the first record. For a pipe that works only once, since it is held in memory. */
void record_file_rewind(struct record_file *file);

/* How many bytes of a pipe are being held for that. */
size_t record_file_held_size(const struct record_file *file);
