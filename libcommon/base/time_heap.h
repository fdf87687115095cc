/* A binary heap with the earliest entry first. A zeroed one is empty; free its `items`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct timed_entry {
	int64_t time;
	uint64_t order; /* among those of equal time, the lowest comes first */
	void *pointer;
};

struct time_heap {
	struct timed_entry *items;
	size_t count;
	size_t capacity;
};

void time_heap_push(struct time_heap *heap, struct timed_entry entry);

/* The heap must not be empty for these two. */
void time_heap_remove_first(struct time_heap *heap);
void time_heap_delay_first(struct time_heap *heap, int64_t time);

/* The pointer of the first entry, if that is not after `horizon`; else NULL. */
static inline void *time_heap_first(const struct time_heap *heap, int64_t horizon)
{
	return heap->count && heap->items[0].time <= horizon ? heap->items[0].pointer : NULL;
}
