/* Gives ids to what a segment's samples refer to, and writes each definition on first use. */
#pragma once

#include "base/dictionary.h"
#include "stream/block_writer.h"
#include "stream/format.h"
#include "stream/model.h"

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

/* Each returns the id, or 0 for NULL. */
uint32_t define_string(struct definer *definer, const char *text);
uint32_t define_frame(struct definer *definer, const struct frame *frame);
uint32_t define_thread(struct definer *definer, const struct thread *thread);
uint32_t define_labels(struct definer *definer, const struct label_set *labels);
