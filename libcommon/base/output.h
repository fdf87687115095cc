/*
 * Checked, buffered output to a file or to standard output.
 *
 * Append to `buffer` with anything that fills a buffer, and call output_drain() after each line or
 * record. Nothing counts as written until output_commit() has succeeded.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Anything that takes bytes and delivers them without delay. */
struct sink {
	struct error *(*write)(struct sink *sink, const void *bytes, size_t size);
};

enum output_flag {
	OUTPUT_BINARY = 1 << 0,	  /* refuse a terminal */
	OUTPUT_PRIVATE = 1 << 1,  /* only the owner may read the file */
	OUTPUT_IN_PLACE = 1 << 2, /* write to the file itself, not to a draft that replaces it */
};

struct output {
	struct buffer buffer;
	struct sink sink; /* bypasses `buffer` */
	int descriptor;
	char *name;	   /* for messages */
	char *draft;	   /* the temporary file being written, or NULL */
	char *destination; /* what the draft will replace */
};

/*
 * Opens `path`, or standard output for NULL and "-". Unless OUTPUT_IN_PLACE is among `flags`, an
 * existing regular file stays as it was until the commit.
 */
MUST_CHECK struct error *output_open(const char *path, unsigned flags, struct output **result);

/* Discards whatever was not committed, as far as that is still possible. */
void output_destroy(struct output *output);
DEFINE_AUTO(output);

/* Writes the buffer out now. */
MUST_CHECK struct error *output_flush(struct output *output);

/* Writes the buffer out if it has grown large, but for the last byte, which json_writer.h needs. */
MUST_CHECK struct error *output_drain(struct output *output);

/* Flushes, closes, and puts the file in its place. */
MUST_CHECK struct error *output_commit(struct output *output);
