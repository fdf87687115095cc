/* The records in one file or pipe that perf has written, with its compression undone. */
#pragma once

#include "base/decompressor.h"

/* Bytes of which the first `taken` are done with. */
struct window {
	struct buffer bytes;
	size_t taken;
};

struct record_file {
	int descriptor;
	bool is_held;	  /* it is a pipe, and `input` keeps all of it until it is rewound */
	uint64_t start;	  /* of the records */
	uint64_t end;	  /* likewise */
	uint64_t offset;  /* of the next byte in `input` */
	uint64_t to_skip; /* bytes of trace data that follow the last record */
	struct window input;
	struct decompressor *decompressor;
	struct cursor compressed; /* what is left of a record in `input` */
	bool has_more_to_inflate;
	struct window inflated;
	int64_t reached; /* for perf_data.c: the time of the latest record; INT64_MAX at the end */
};

/* Takes over `descriptor`. Until it is told otherwise, all of the input counts as records. */
struct record_file record_file_over(int descriptor);
void record_file_deinit(struct record_file *file);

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
