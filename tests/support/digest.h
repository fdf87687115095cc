/* Streams in memory, and what comes of reading them, in a form that is easy to compare. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"
#include "stream/event.h"

/* Gathers what is written to `sink`. */
struct memory_sink {
	struct sink sink;
	struct buffer bytes;
};

struct memory_sink memory_sink_begin(void);
void memory_sink_deinit(struct memory_sink *capture);

/* A zeroed digest is empty. */
struct digest {
	LIST_OF(uint64_t) samples; /* a hash of all that each sample holds, in the order read */
	uint64_t foreign;	   /* a hash of the skippable records */
	size_t segments;
	struct totals totals;
	bool partial;
	struct error *error; /* what ended the reading, or NULL */
};

void digest_deinit(struct digest *digest);

/* Reads to the end or to an error, and destroys the reader. */
struct digest digest_reader(struct reader *reader);

/* Reads a copy of `bytes` as the commands read a file. */
struct reader *memory_input_open(const void *bytes, size_t size, enum input_format format);
