/* The records of a channel, once they have been copied out of it. */
#pragma once

#include "base/cursor.h"
#include "observation/observation.h"

struct channel_record {
	int32_t tid; /* in the pid namespace of its process */
	uint32_t serial;
	uint32_t flags;
	int64_t time; /* on the clock of its process; within MAX_TIME */
	struct cursor body;
};

/* Takes the next record. Returns false at the end, or if it is not whole. */
bool channel_record_read(struct cursor *records, struct channel_record *record);

/*
 * The SAMPLE that a sampler's record describes, the GAP if it has no frames, or the COMM; without
 * time, ids or weight. NULL if it is malformed. `periods` is set to how many it stands for.
 */
struct observation *channel_record_observe(const struct channel_record *record, uint32_t *periods);
