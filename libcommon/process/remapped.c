#include "process/remapped.h"

#include <string.h>

enum { COMPARED_SIZE = 1024 };

const struct region *find_remapped_text(const struct address_space *space, int32_t pid,
					const struct observed_mapping *mapping)
{
	const struct region *region = address_space_find(space, mapping->start);
	const struct binary *binary = region ? region->binary : NULL;
	uint8_t in_file[COMPARED_SIZE];
	uint8_t in_memory[COMPARED_SIZE];

	if (!binary || !binary->elf || !binary->host->read_memory ||
	    mapping->size > region->end - mapping->start)
		return NULL;

	uint64_t offset = mapping->start - region->file_origin;
	size_t size = MIN(COMPARED_SIZE, binary->elf->size - MIN(offset, binary->elf->size));
	AUTO(error) error = elf_read(binary->elf, offset, size, in_file);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	struct iovec there = { (void *)(uintptr_t)mapping->start, size };

	if (error || !size)
		return NULL;
	if (binary->host->read_memory(binary->host, pid, &(struct iovec){ in_memory, size }, &there,
				      1))
		return memcmp(in_file, in_memory, size) == 0 ? region : NULL;

	/* The process has gone. A library may have been unloaded, but an executable never is. */
	return binary->flags & MODULE_MAIN ? region : NULL;
}
