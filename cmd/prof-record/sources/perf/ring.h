/* The memory through which the kernel hands over one CPU's records. A zeroed ring is unmapped. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

struct perf_ring {
	int descriptor; /* is readable when the ring wants draining */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head; /* how far the kernel had written at perf_ring_begin() */
	uint64_t tail;
	size_t least_room;    /* that the kernel has had to write in since then */
	struct buffer joined; /* a record that wraps round the end */
};

/* Maps `size` bytes, a power of two, and takes the event over. Sets errno on failure. */
bool perf_ring_map(struct perf_ring *ring, int descriptor, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Takes note of what there is to read. */
void perf_ring_begin(struct perf_ring *ring);

/* The next record, valid until the next call; false if there is none. */
bool perf_ring_peek(struct perf_ring *ring, struct cursor *record);

/* Gives the room of that record back to the kernel. */
void perf_ring_consume(struct perf_ring *ring, const struct cursor *record);
