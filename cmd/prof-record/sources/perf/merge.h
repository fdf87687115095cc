/*
 * Reads the records of all rings in time order, where they lie, and tells where some were lost.
 *
 * The kernel has written a record before what it tells of takes effect. So of the records up to a
 * time that has passed, one that is there has its causes there too, on whichever CPU.
 */
#pragma once

#include "prof-record/sources/perf/events.h"

struct merged_ring {
	struct perf_ring *ring;
	enum ring_kind kind;
	size_t cpu;	       /* an index into the events' CPUs */
	struct ring_scan scan; /* is at the ring's next record, if it has one */
	bool has_record;
	struct buffer joined;
};

struct perf_merge {
	struct perf_events *events;
	struct queue *queue; /* is told of losses */
	struct merged_ring *rings;
	size_t count;
	LIST_OF(struct merged_ring *) heap; /* those that have a record, the earliest first */
	int64_t refreshed_at;
};

void perf_merge_init(struct perf_merge *merge, struct perf_events *events, struct queue *queue);
void perf_merge_deinit(struct perf_merge *merge);

/* Takes note of all that the kernel has written by `now`. */
void perf_merge_refresh(struct perf_merge *merge, int64_t now);

/* Whether any ring is. Not for use with a tape. */
bool perf_merge_is_half_full(const struct perf_merge *merge);

/* The ring that has the earliest record, if that is not after `horizon`; else NULL. */
static inline struct merged_ring *perf_merge_first(const struct perf_merge *merge, int64_t horizon)
{
	struct merged_ring *first = merge->heap.count ? merge->heap.items[0] : NULL;

	return first && first->scan.record.time <= horizon ? first : NULL;
}

/* Is done with that record, which the kernel may then overwrite. */
void perf_merge_consume(struct perf_merge *merge);

/* A scan of its own, which will begin with the ring's next record. */
struct ring_scan merged_ring_look_ahead(const struct merged_ring *merged, struct buffer *joined);

/* Pushes the kernel's total of the event, against which the model finds what it has missed. */
void perf_merge_push_counter(struct perf_merge *merge);

/* Pushes a LOSS. */
void perf_merge_push_loss(struct perf_merge *merge, int64_t time, struct observed_loss loss);
