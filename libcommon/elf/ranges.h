/*
 * A map from address ranges, which may nest or overlap, to numbers. Add all the ranges, seal it,
 * then search it. A zeroed map is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t start;
	uint64_t end; /* the first address past it */
	uint64_t value;
};

struct range_map {
	struct range *items;
	size_t count;
	size_t capacity;
};

void range_map_deinit(struct range_map *map);

/* An empty range is ignored. */
void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint64_t value);

/* Orders the ranges by start, keeping the order of those that start together. */
void range_map_sort(struct range_map *map);

/*
 * Cuts the ranges into sorted pieces that do not overlap. Where several hold an address, the one
 * that starts last has it, and of those the one that was added last.
 */
void range_map_seal(struct range_map *map);

/* The piece that holds `address`, or NULL. */
const struct range *range_map_find(const struct range_map *map, uint64_t address);
