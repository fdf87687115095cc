#include "process/address_space.h"

#include <stdlib.h>

/* Replaces the regions from index `first` up to `last` with `count` others. */
static void splice(struct address_space *space, size_t first, size_t last,
		   const struct region *regions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (regions[i].binary)
			regions[i].binary->users++;
	for (size_t i = first; i < last; i++)
		if (space->items[i].binary)
			space->items[i].binary->users--;
	RESERVE(space->items, space->capacity, space->count + count + 1);
	memmove(space->items + first + count, space->items + last,
		(space->count - last) * sizeof(*regions));
	for (size_t i = 0; i < count; i++)
		space->items[first + i] = regions[i];
	space->count = space->count - (last - first) + count;
}

void address_space_deinit(struct address_space *space)
{
	splice(space, 0, space->count, NULL, 0);
	free(space->items);
	*space = (struct address_space){ 0 };
}

void address_space_copy(struct address_space *space, const struct address_space *original)
{
	splice(space, 0, space->count, original->items, original->count);
}

/* The index of the first region that ends after `address`. */
static size_t search(const struct address_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (space->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A JIT changes the protection of its pages one by one. Joining them keeps the space small. */
static void append(struct region *regions, size_t *count, struct region region)
{
	struct region *previous = *count ? &regions[*count - 1] : NULL;

	if (region.start >= region.end)
		return;
	if (previous && previous->binary == region.binary &&
	    (!region.binary || previous->file_origin == region.file_origin))
		previous->end = region.end;
	else
		regions[(*count)++] = region;
}

void address_space_map(struct address_space *space, struct region region)
{
	if (region.start >= region.end)
		return;

	/* These take in the neighbours that only touch it. */
	size_t first = region.start ? search(space, region.start - 1) : 0;
	size_t last = first;
	while (last < space->count && space->items[last].start <= region.end)
		last++;

	struct region before = first < last ? space->items[first] : region;
	struct region after = first < last ? space->items[last - 1] : region;
	struct region pieces[3];
	size_t count = 0;

	before.end = region.start;
	after.start = region.end;
	append(pieces, &count, before);
	append(pieces, &count, region);
	append(pieces, &count, after);
	splice(space, first, last, pieces, count);
}

const struct region *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t index = search(space, address);

	return index < space->count && space->items[index].start <= address ? &space->items[index] :
									      NULL;
}
