#include "prof-record/sources/perf/merge.h"

#include <limits.h>
#include <stdlib.h>

enum {
	MAX_SWITCH_RECORD_SIZE = 128, /* with the notice of loss that may precede it */
	MAX_SIDEBAND_RECORD_SIZE = PATH_MAX + 256,
	RELEASES_A_RING = 8,
};

void perf_merge_init(struct perf_merge *merge, struct perf_events *events, struct queue *queue)
{
	*merge = (struct perf_merge){
		.events = events,
		.queue = queue,
		.rings = memory_allocate(events->cpu_count * RING_KINDS, sizeof(*merge->rings)),
		.refreshed_at = host_now(events->host),
	};
	for (size_t cpu = 0; cpu < events->cpu_count; cpu++) {
		for (enum ring_kind kind = 0; kind < RING_KINDS; kind++) {
			struct perf_ring *ring = &events->cpus[cpu].rings[kind];
			struct merged_ring *merged = &merge->rings[merge->count];

			if (!ring->size)
				continue;
			*merged = (struct merged_ring){
				ring, kind, cpu, .scan = { .ring = ring, .joined = &merged->joined }
			};
			merge->count++;
		}
	}
}

void perf_merge_deinit(struct perf_merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		buffer_deinit(&merge->rings[i].joined);
	free(merge->rings);
	free(merge->heap.items);
}

/* The stack of a switch comes just before its record, and the two may share a time. */
static bool precedes(const struct merged_ring *first, const struct merged_ring *second)
{
	int64_t time = first->scan.record.time;

	return time != second->scan.record.time ? time < second->scan.record.time :
						  first->kind > second->kind;
}

static void sift_down(struct perf_merge *merge, size_t index)
{
	struct merged_ring **heap = merge->heap.items;
	struct merged_ring *sinking = heap[index];

	for (size_t child; (child = 2 * index + 1) < merge->heap.count; index = child) {
		if (child + 1 < merge->heap.count && precedes(heap[child + 1], heap[child]))
			child++;
		if (!precedes(heap[child], sinking))
			break;
		heap[index] = heap[child];
	}
	heap[index] = sinking;
}

struct ring_scan merged_ring_look_ahead(const struct merged_ring *merged, struct buffer *joined)
{
	return (struct ring_scan){ merged->ring, joined, merged->scan.position,
				   .end = merged->scan.end };
}

void perf_merge_push_loss(struct perf_merge *merge, int64_t time, struct observed_loss loss)
{
	struct observation *observation =
		observation_create(OBSERVED_LOSS, time, UNKNOWN_ID, UNKNOWN_ID);

	observation->loss = loss;
	queue_push(merge->queue, observation);
}

void perf_merge_push_counter(struct perf_merge *merge)
{
	/* The counter of a CPU's own timer goes on while the CPU is idle. */
	if (merge->events->is_wide)
		return;
	int64_t total = perf_events_read_total(merge->events);
	struct observation *counter = observation_create(
		OBSERVED_COUNTER, host_now(merge->events->host), UNKNOWN_ID, UNKNOWN_ID);

	counter->total = total;
	queue_push(merge->queue, counter);
}

static int64_t time_of_last_record(const struct merged_ring *merged)
{
	SCOPED(buffer) joined = { 0 };
	struct ring_scan scan = merged_ring_look_ahead(merged, &joined);
	int64_t time = merged->scan.record.time;

	while (ring_scan_next(&scan))
		time = scan.record.time;
	return time;
}

/* The kernel tells of a loss only with the next record, and there may be none. */
static void report_overflow(struct perf_merge *merge, const struct merged_ring *merged, size_t room)
{
	const struct perf_events *events = merge->events;
	bool is_samples = merged->kind == SAMPLE_RING;
	bool lacks_samples = is_samples && room < perf_events_sample_size(events);
	bool lacks_sideband =
		merged->kind == events->sideband_ring && room < MAX_SIDEBAND_RECORD_SIZE;

	if (!lacks_samples && !lacks_sideband)
		return;

	int64_t now = host_now(events->host);
	int64_t last = time_of_last_record(merged);

	if (lacks_samples)
		perf_merge_push_loss(merge, merge->refreshed_at,
				     (struct observed_loss){ now, LOSS_OF_SAMPLES });
	if (lacks_sideband)
		perf_merge_push_loss(merge, last + 1,
				     (struct observed_loss){ now, LOSS_OF_SIDEBAND });
	if (is_samples && room < MAX_SWITCH_RECORD_SIZE) {
		perf_merge_push_loss(merge, last, (struct observed_loss){ now, LOSS_OF_SWITCHES });
		perf_merge_push_counter(merge);
	}
}

/* Loads the head, and gives the kernel the room of the records that have been consumed. */
static void exchange_positions(struct perf_merge *merge, struct merged_ring *merged)
{
	struct perf_ring *ring = merged->ring;
	uint64_t tail = perf_ring_tail(ring);

	merged->scan.end = perf_ring_head(ring);
	if (merged->scan.position != tail)
		perf_ring_release(ring, merged->scan.position);
	report_overflow(merge, merged, ring->size - (size_t)(merged->scan.end - tail));
}

void perf_merge_refresh(struct perf_merge *merge, int64_t now)
{
	merge->heap.count = 0;
	for (struct merged_ring *merged = merge->rings; merged < merge->rings + merge->count;
	     merged++) {
		exchange_positions(merge, merged);
		merged->has_record = merged->has_record || ring_scan_next(&merged->scan);
		if (merged->has_record)
			*PUSH(&merge->heap) = merged;
	}
	for (size_t i = merge->heap.count / 2; i--;)
		sift_down(merge, i);
	merge->refreshed_at = now;
}

bool perf_merge_is_half_full(const struct perf_merge *merge)
{
	for (size_t i = 0; i < merge->count; i++) {
		struct perf_ring *ring = merge->rings[i].ring;

		if (perf_ring_head(ring) - perf_ring_tail(ring) > ring->size / 2)
			return true;
	}
	return false;
}

void perf_merge_consume(struct perf_merge *merge)
{
	struct merged_ring *first = merge->heap.items[0];

	first->scan.position = first->scan.next;
	if (first->scan.position - perf_ring_tail(first->ring) >
	    first->ring->size / RELEASES_A_RING)
		exchange_positions(merge, first);
	first->has_record = ring_scan_next(&first->scan);
	if (!first->has_record)
		merge->heap.items[0] = merge->heap.items[--merge->heap.count];
	if (merge->heap.count)
		sift_down(merge, 0);
}
