/* The stream that a merge writes: its header, its flushes and its segments. */
#pragma once

#include "stream/catalog.h"
#include "stream/memory_events.h"
#include "stream/writer.h"

/* Set `writer` and zero the rest. */
struct merged {
	struct stream_writer *writer;
	struct catalog texts;
	struct header header;
	struct snapshot_check snapshots;
	bool has_samples;
	int64_t horizon;
	size_t unflushed; /* samples */
	int64_t end_time; /* of the inputs with times */
	int64_t untimed_duration;
	bool partial;
};

void merged_deinit(struct merged *merged);

/* Takes the header of the earliest input, and then that of each, keeping what they agree on. */
void merged_describe(struct merged *merged, const struct header *header);

MUST_CHECK struct error *merged_begin(struct merged *merged);

/* Comes before the first sample of each input segment. Unlike units are an error. */
MUST_CHECK struct error *merged_admit(struct merged *merged, const struct header *header);

MUST_CHECK struct error *merged_add(struct merged *merged, const struct sample *sample, bool timed);

MUST_CHECK struct error *merged_end(struct merged *merged);
