/*
 * The anonymous mappings that count. Those that were not sampled are known too, since mremap() must
 * tell them from a file's. One thread at a time may use the list.
 */
#pragma once

#include "prof-record/target/heap/blocks.h"

#pragma GCC visibility push(hidden)

/* A zeroed list is empty. Its memory is not passed on to the child of a fork. */
struct mapping_list {
	struct block *items; /* from the highest address down, as the kernel hands them out */
	size_t count;
	size_t capacity;
};

void mapping_list_deinit(struct mapping_list *list);

bool mapping_list_holds(const struct mapping_list *list, uintptr_t address);

/* Returns false if there is no memory for one more mapping. */
bool mapping_list_reserve(struct mapping_list *list);

/* There must be room, and nothing that it overlaps. */
void mapping_list_add(struct mapping_list *list, struct block mapping);

/*
 * Takes out what one mapping, with a number up to `last`, has between two addresses, and sets
 * `part` to that with its share of the weight. There must be room for one more mapping, since the
 * range may lie inside one. Returns false if there is no more to take.
 */
bool mapping_list_cut(struct mapping_list *list, uintptr_t start, uintptr_t end, uint64_t last,
		      struct block *part);

#pragma GCC visibility pop
