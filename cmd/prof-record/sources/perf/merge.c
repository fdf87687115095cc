/*
 * Reads the records of all rings in time order, where they lie, and tells where some were lost.
 *
 * The kernel writes a record before the event that it reports takes effect. So if a record from
 * before `now` is in a ring, the records of whatever led to it are there too, on whichever CPU.
 */
#include <limits.h>

#include "prof-record/sources/perf/source.h"

enum {
	MAX_SWITCH_RECORD_SIZE = 128, /* with the notice of loss that may precede it */
	MAX_SIDEBAND_RECORD_SIZE = PATH_MAX + 256,
	RELEASES_A_RING = 8,
};

struct ring_scan perf_merge_look_ahead(struct perf_source *perf, const struct cpu_ring *ring)
{
	return (struct ring_scan){ &ring->ring, &perf->joined, ring->scan.position,
				   .end = ring->scan.end };
}

void perf_push_loss(const struct perf_source *perf, enum loss_kind kind, int64_t time,
		    int64_t until)
{
	struct observation *observation =
		observation_create(OBSERVED_LOSS, time, UNKNOWN_ID, UNKNOWN_ID);

	observation->loss = (struct observed_loss){ until, kind };
	queue_push(perf->setup->queue, observation);
}

/* The kernel tells of a loss only with the next record, and there may be none. */
static void report_overflow(struct perf_source *perf, const struct cpu_ring *ring, size_t room)
{
	bool lacks_samples = ring->kind == SAMPLE_RING && room < perf->plan.sample_size;
	bool lacks_sideband = ring->kind == perf->sideband_ring && room < MAX_SIDEBAND_RECORD_SIZE;

	if (!lacks_samples && !lacks_sideband)
		return;

	int64_t now = host_now(perf->host);
	int64_t last = ring->scan.record.time;

	for (struct ring_scan ahead = perf_merge_look_ahead(perf, ring); ring_scan_next(&ahead);)
		last = ahead.record.time;
	if (lacks_samples)
		perf_push_loss(perf, LOSS_OF_SAMPLES, perf->refreshed_at, now);
	if (lacks_sideband)
		perf_push_loss(perf, LOSS_OF_SIDEBAND, last + 1, now);
	if (lacks_samples && room < MAX_SWITCH_RECORD_SIZE) {
		perf_push_loss(perf, LOSS_OF_SWITCHES, last, now);
		perf_events_push_counter(perf);
	}
}

/* Loads the head, and gives the kernel the room of the records that have been consumed. */
static void exchange_positions(struct perf_source *perf, struct cpu_ring *ring)
{
	uint64_t tail = perf_ring_tail(&ring->ring);

	ring->scan.end = perf_ring_head(&ring->ring);
	if (ring->scan.position != tail)
		perf_ring_release(&ring->ring, ring->scan.position);
	report_overflow(perf, ring, ring->ring.size - (size_t)(ring->scan.end - tail));
}

void perf_merge_refresh(struct perf_source *perf, int64_t now)
{
	perf->heap.count = 0;
	for (size_t i = 0; i < perf->rings.count; i++) {
		struct cpu_ring *ring = perf->rings.items[i];
		/* At equal times, the stack of a switch must come before the switch. */
		uint64_t order = RING_KINDS - ring->kind;

		exchange_positions(perf, ring);
		ring->has_record = ring->has_record || ring_scan_next(&ring->scan);
		if (ring->has_record)
			time_heap_push(&perf->heap,
				       (struct timed_entry){ ring->scan.record.time, order, ring });
	}
	perf->refreshed_at = now;
}

void perf_merge_consume(struct perf_source *perf)
{
	struct cpu_ring *first = perf->heap.items[0].pointer;

	first->scan.position = first->scan.next;
	if (first->scan.position - perf_ring_tail(&first->ring) >
	    first->ring.size / RELEASES_A_RING)
		exchange_positions(perf, first);
	first->has_record = ring_scan_next(&first->scan);
	if (first->has_record)
		time_heap_delay_first(&perf->heap, first->scan.record.time);
	else
		time_heap_remove_first(&perf->heap);
}
