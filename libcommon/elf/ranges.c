#include "elf/ranges.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void range_map_deinit(struct range_map *map)
{
	free(map->items);
	*map = (struct range_map){ 0 };
}

void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		*PUSH(map) = (struct range){ .start = start, .end = end, .value = value };
}

static void sort_by_byte(const struct range *from, struct range *to, size_t count, unsigned shift)
{
	size_t place[257] = { 0 };

	for (size_t i = 0; i < count; i++)
		place[(from[i].start >> shift & 0xff) + 1]++;
	for (size_t byte = 1; byte < 256; byte++)
		place[byte] += place[byte - 1];
	for (size_t i = 0; i < count; i++)
		to[place[from[i].start >> shift & 0xff]++] = from[i];
}

/* A radix sort: it is stable, as qsort() need not be, and several times faster on symbol tables. */
void range_map_sort(struct range_map *map)
{
	uint64_t differing_bits = 0;
	bool sorted = true;

	for (size_t i = 1; i < map->count; i++) {
		differing_bits |= map->items[i].start ^ map->items[0].start;
		sorted &= map->items[i - 1].start <= map->items[i].start;
	}
	if (sorted)
		return;
	AUTO_FREE struct range *spare = memory_resize(NULL, map->count, sizeof(*spare));

	map->capacity = map->count;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		struct range *unsorted = map->items;

		if (!(differing_bits >> shift & 0xff))
			continue;
		sort_by_byte(unsorted, spare, map->count, shift);
		map->items = spare;
		spare = unsorted;
	}
}

/* Hands out the addresses from `position` up to `limit` among the ranges on the stack `open`. */
static void cut_pieces(struct range_map *open, uint64_t position, uint64_t limit,
		       struct range_map *pieces)
{
	while (open->count) {
		const struct range *top = &open->items[open->count - 1];

		range_map_add(pieces, position, top->end < limit ? top->end : limit, top->value);
		if (top->end > limit)
			return;
		if (top->end > position)
			position = top->end;
		open->count--;
	}
}

void range_map_seal(struct range_map *map)
{
	SCOPED(range_map) open = { 0 };
	struct range_map pieces = { 0 };

	range_map_sort(map);
	RESERVE(pieces.items, pieces.capacity, map->count);
	for (size_t i = 0; i < map->count; i++) {
		uint64_t limit = i + 1 < map->count ? map->items[i + 1].start : UINT64_MAX;

		*PUSH(&open) = map->items[i];
		cut_pieces(&open, map->items[i].start, limit, &pieces);
	}
	free(map->items);
	*map = pieces;
}

const struct range *range_map_find(const struct range_map *map, uint64_t address)
{
	size_t low = 0;
	size_t high = map->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < map->items[low - 1].end ? &map->items[low - 1] : NULL;
}
