#include "base/time_heap.h"

#include "base/memory.h"

static bool precedes(const struct timed_entry *first, const struct timed_entry *second)
{
	return first->time != second->time ? first->time < second->time :
					     first->order < second->order;
}

void time_heap_push(struct time_heap *heap, struct timed_entry entry)
{
	size_t index = heap->count;

	*PUSH(heap) = entry;
	for (; index && precedes(&entry, &heap->items[(index - 1) / 2]); index = (index - 1) / 2)
		heap->items[index] = heap->items[(index - 1) / 2];
	heap->items[index] = entry;
}

static void replace_first(struct time_heap *heap, struct timed_entry entry)
{
	struct timed_entry *items = heap->items;
	size_t index = 0;

	for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
		if (child + 1 < heap->count && precedes(&items[child + 1], &items[child]))
			child++;
		if (!precedes(&items[child], &entry))
			break;
		items[index] = items[child];
	}
	items[index] = entry;
}

void time_heap_remove_first(struct time_heap *heap)
{
	replace_first(heap, heap->items[--heap->count]);
}

void time_heap_delay_first(struct time_heap *heap, int64_t time)
{
	replace_first(heap,
		      (struct timed_entry){ time, heap->items[0].order, heap->items[0].pointer });
}
