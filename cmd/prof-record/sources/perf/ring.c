#include "prof-record/sources/perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(struct perf_ring *ring, int descriptor, size_t size)
{
	size_t page_size = (size_t)getpagesize();
	void *memory =
		mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

	if (memory == MAP_FAILED) {
		descriptor_close(&descriptor);
		return false;
	}
	*ring = (struct perf_ring){ .descriptor = descriptor,
				    .control = memory,
				    .data = (uint8_t *)memory + page_size,
				    .size = size };
	return true;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->control) {
		munmap(ring->control, (size_t)getpagesize() + ring->size);
		close(ring->descriptor);
	}
	buffer_deinit(&ring->joined);
	*ring = (struct perf_ring){ 0 };
}

void perf_ring_begin(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	ring->least_room = ring->size - (size_t)(ring->head - ring->tail);
}

bool perf_ring_peek(struct perf_ring *ring, struct cursor *record)
{
	size_t offset = (size_t)ring->tail & (ring->size - 1);
	size_t before_end = ring->size - offset;
	struct perf_event_header header;

	if (ring->tail == ring->head)
		return false;

	/* Records are aligned to the size of their header, so that part never wraps. */
	*record = cursor_over(ring->data + offset, before_end);
	cursor_copy(record, sizeof(header), &header);
	if (header.size < sizeof(header) || header.size > ring->head - ring->tail)
		return false;
	if (header.size <= before_end) {
		*record = cursor_over(ring->data + offset, header.size);
		return true;
	}
	ring->joined.size = 0;
	buffer_add(&ring->joined, ring->data + offset, before_end);
	buffer_add(&ring->joined, ring->data, header.size - before_end);
	*record = cursor_over(ring->joined.bytes, ring->joined.size);
	return true;
}

void perf_ring_consume(struct perf_ring *ring, const struct cursor *record)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);

	ring->least_room = LESSER(ring->least_room, ring->size - (size_t)(head - ring->tail));
	ring->tail += cursor_left(record);
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
