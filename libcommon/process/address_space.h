/* The executable memory of one process. A zeroed space is empty. */
#pragma once

#include "process/binary.h"

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t file_origin;  /* the address at which offset 0 of the file would be */
	struct binary *binary; /* NULL for memory that the process fills itself */
};

/*
 * A gap buffer: the unused room lies where the latest change was. The kernel puts most mappings
 * next to the one before, so few regions ever move. Each region counts as a user of its binary.
 */
struct address_space {
	struct region *items; /* in order, and apart */
	size_t count;
	size_t capacity;
	size_t gap; /* the number of regions before the unused room */
};

static inline const struct region *address_space_at(const struct address_space *space, size_t index)
{
	return &space->items[index < space->gap ? index : index + space->capacity - space->count];
}

/* Leaves the space empty, ready for use. */
void address_space_deinit(struct address_space *space);

/* Replaces the contents of `space` with those of another. */
void address_space_copy(struct address_space *space, const struct address_space *original);

/* Puts `region` in the place of whatever it overlaps. */
void address_space_map(struct address_space *space, struct region region);

/* The region that holds `address`, valid until the space changes; or NULL. */
const struct region *address_space_find(const struct address_space *space, uint64_t address);

/* Whether the name of any mapped file, without its folder, begins with `prefix`. */
bool address_space_has_file(const struct address_space *space, const char *prefix);
