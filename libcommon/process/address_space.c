#include "process/address_space.h"

#include <stdlib.h>

static void move_gap(struct address_space *space, size_t index)
{
	struct region *items = space->items;
	size_t width = space->capacity - space->count;
	size_t gap = space->gap;

	if (index < gap)
		memmove(items + index + width, items + index, (gap - index) * sizeof(*items));
	else if (index > gap)
		memmove(items + gap, items + gap + width, (index - gap) * sizeof(*items));
	space->gap = index;
}

/* Removes the regions from index `first` up to `last`, and leaves the gap in their place. */
static void remove_regions(struct address_space *space, size_t first, size_t last)
{
	for (move_gap(space, last); space->gap > first; space->count--) {
		struct binary *binary = space->items[--space->gap].binary;

		if (binary)
			binary->users--;
	}
}

static void insert_at_gap(struct address_space *space, struct region region)
{
	size_t index = space->gap;

	if (space->count == space->capacity) {
		space->gap = space->count;
		RESERVE(space->items, space->capacity, space->count + 1);
		move_gap(space, index);
	}
	if (region.binary)
		region.binary->users++;
	space->items[space->gap++] = region;
	space->count++;
}

void address_space_deinit(struct address_space *space)
{
	remove_regions(space, 0, space->count);
	free(space->items);
	*space = (struct address_space){ 0 };
}

void address_space_copy(struct address_space *space, const struct address_space *original)
{
	remove_regions(space, 0, space->count);
	for (size_t i = 0; i < original->count; i++)
		insert_at_gap(space, *address_space_at(original, i));
}

/* The index of the first region that ends after `address`. */
static size_t search(const struct address_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (address_space_at(space, middle)->end <= address)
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
	while (last < space->count && address_space_at(space, last)->start <= region.end)
		last++;

	struct region before = first < last ? *address_space_at(space, first) : region;
	struct region after = first < last ? *address_space_at(space, last - 1) : region;
	struct region pieces[3];
	size_t count = 0;

	before.end = region.start;
	after.start = region.end;
	append(pieces, &count, before);
	append(pieces, &count, region);
	append(pieces, &count, after);
	remove_regions(space, first, last);
	for (size_t i = 0; i < count; i++)
		insert_at_gap(space, pieces[i]);
}

const struct region *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t index = search(space, address);
	const struct region *region = index < space->count ? address_space_at(space, index) : NULL;

	return region && region->start <= address ? region : NULL;
}

bool address_space_has_file(const struct address_space *space, const char *prefix)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct binary *binary = address_space_at(space, i)->binary;

		if (binary && text_has_prefix(text_basename(binary->origin->mapping.path), prefix))
			return true;
	}
	return false;
}
