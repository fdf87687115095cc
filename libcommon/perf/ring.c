#include "perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(struct perf_ring *ring, int descriptor, size_t size)
{
	size_t page_size = (size_t)getpagesize();
	void *memory =
		mmap(NULL, page_size + size, PROT_READ | PROT_WRITE,
		     descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);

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
		descriptor_close(&ring->descriptor);
	}
	*ring = (struct perf_ring){ 0 };
}

static void copy_out(const struct perf_ring *ring, uint64_t position, size_t size,
		     struct buffer *bytes)
{
	size_t offset = (size_t)position & (ring->size - 1);
	size_t before_end = MIN(size, ring->size - offset);

	bytes->size = 0;
	buffer_add(bytes, ring->data + offset, before_end);
	buffer_add(bytes, ring->data, size - before_end);
}

/* The answer on a tape is the head, and the bytes that have come since the last one. */
static uint64_t exchange_head(struct perf_ring *ring, uint64_t head)
{
	SCOPED(buffer) bytes = { 0 };

	if (!tape_is_playing(ring->tape))
		copy_out(ring, ring->taped, (size_t)(head - ring->taped), &bytes);
	head = (uint64_t)tape_exchange(ring->tape, (int64_t)MAX(head, ring->taped), &bytes, "%s",
				       ring->name);
	if (head - ring->taped != bytes.size || head - perf_ring_tail(ring) > ring->size)
		return ring->taped;
	for (size_t i = 0; tape_is_playing(ring->tape) && i < bytes.size; i++)
		ring->data[(ring->taped + i) & (ring->size - 1)] = bytes.bytes[i];
	return ring->taped = head;
}

uint64_t perf_ring_head(struct perf_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	return ring->tape ? exchange_head(ring, head) : head;
}

uint64_t perf_ring_tail(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
}

void perf_ring_release(struct perf_ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->control->data_tail, position, __ATOMIC_SEQ_CST);
}

bool ring_scan_next(struct ring_scan *scan)
{
	const struct perf_ring *ring = scan->ring;

	while (scan->next < scan->end) {
		size_t offset = (size_t)scan->next & (ring->size - 1);
		struct cursor bytes = cursor_over(ring->data + offset, ring->size - offset);
		struct perf_event_header header;

		/* Records are aligned to the size of their header, so that part never wraps. */
		cursor_copy(&bytes, sizeof(header), &header);
		if (header.size < sizeof(header) || header.size > scan->end - scan->next ||
		    header.size > ring->size)
			break;
		if (header.size <= ring->size - offset) {
			bytes = cursor_over(ring->data + offset, header.size);
		} else {
			RESERVE(scan->joined->bytes, scan->joined->capacity,
				(size_t)UINT16_MAX + 1);
			copy_out(ring, scan->next, header.size, scan->joined);
			bytes = cursor_over(scan->joined->bytes, header.size);
		}
		scan->position = scan->next;
		scan->next += header.size;
		if (perf_record_parse(bytes, ring->layout, &scan->record)) {
			scan->record.time += ring->clock_offset;
			return true;
		}
	}
	scan->position = scan->next = scan->end;
	return false;
}
