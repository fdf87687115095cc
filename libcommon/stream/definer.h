/*
 * Writes the records that describe a segment's samples: its header, its processes, and on first use
 * the definition of each thing that they refer to by id.
 */
#pragma once

#include "base/dictionary.h"
#include "stream/block_writer.h"
#include "stream/event.h"
#include "stream/format.h"

struct definer {
	struct block_writer *blocks;
	struct dictionary string_ids;
	struct table ids;		  /* by fingerprint */
	uint32_t last_id[RECORD_SAMPLES]; /* for each type of definition */
	size_t cost;			  /* towards MAX_DEFINITIONS_COST */
};

/* Forgets every definition, as a new segment must. */
void definer_reset(struct definer *definer);

/* Writes the HEADER record. */
void define_header(struct definer *definer, const struct header *header);

/* Writes the record for EVENT_PROCESS, EVENT_RECORDING_END or EVENT_FOREIGN. */
void define_skippable(struct definer *definer, const struct event *event);

/* Each returns the id, or 0 for NULL. */
uint32_t define_string(struct definer *definer, const char *text);
uint32_t define_frame(struct definer *definer, const struct frame *frame);
uint32_t define_thread(struct definer *definer, const struct thread *thread);
uint32_t define_labels(struct definer *definer, const struct label_set *labels);
