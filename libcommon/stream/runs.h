/* Undoes the deltas and runs of a segment's SAMPLES records. A zeroed decoder is ready. */
#pragma once

#include "stream/definitions.h"

/* What differs between the samples of a run. */
struct run_entry {
	int64_t time;
	uint64_t count;
	uint64_t weight;
};

struct run_decoder {
	struct sample shared; /* by the samples of the latest run */
	LIST_OF(struct run_entry) entries;
	size_t next_entry;
	LIST_OF(struct thread_position) threads; /* by thread id, less one */
	const struct frame **frames;
	size_t frame_capacity;
	size_t stack_entries; /* towards MAX_STACK_ENTRIES */
	struct totals totals;
	int64_t latest_time;
};

void run_decoder_deinit(struct run_decoder *decoder);

/* Reads a SAMPLES record, whose samples run_decoder_next() then yields. */
MUST_CHECK struct error *run_decoder_read(struct run_decoder *decoder,
					  const struct definitions *definitions,
					  struct fields *fields);

/* Returns false when the latest run has no more. */
static inline bool run_decoder_next(struct run_decoder *decoder, struct sample *sample)
{
	if (decoder->next_entry == decoder->entries.count)
		return false;
	const struct run_entry *entry = &decoder->entries.items[decoder->next_entry++];
	*sample = decoder->shared;
	sample->time = entry->time;
	sample->count = entry->count;
	sample->weight = entry->weight;
	return true;
}
