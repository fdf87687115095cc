/* The memory through which the kernel hands over one CPU's records. A zeroed ring is unmapped. */
#pragma once

#include "host/tape.h"
#include "perf/record.h"

struct perf_ring {
	int descriptor; /* is readable when the ring wants reading; -1 if a tape is playing */
	struct perf_event_mmap_page *control;
	uint8_t *data;
	size_t size;

	/* For its user to set, once it is mapped. */
	const struct perf_layout *layout;
	int64_t clock_offset; /* how far the recorder's time namespace is ahead of the kernel */
	struct tape *tape;
	char name[24];	/* on the tape */
	uint64_t taped; /* up to where its records are on the tape */
};

/*
 * Maps `size` bytes, a power of two, and takes the event over. With no event, it is for a tape to
 * fill the ring. Sets errno on failure.
 */
bool perf_ring_map(struct perf_ring *ring, int descriptor, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* These are positions, which only grow: how far the kernel has written, and may overwrite. */
uint64_t perf_ring_head(struct perf_ring *ring);
uint64_t perf_ring_tail(const struct perf_ring *ring);

/* Gives the room before `position` back to the kernel. */
void perf_ring_release(struct perf_ring *ring, uint64_t position);

/* Reads records where they lie. Set the first four fields. A copy can be used to look ahead. */
struct ring_scan {
	const struct perf_ring *ring;
	struct buffer *joined; /* for a record that wraps round the end; its bytes never move */
	uint64_t next;
	uint64_t end;

	uint64_t position; /* of `record` */
	struct perf_record record;
};

/* Moves on to the next record. Returns false if there is none. */
bool ring_scan_next(struct ring_scan *scan);

/* Whether the record tells that its thread has got the CPU, or has left it. */
static inline bool perf_record_is_switch(const struct perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}
