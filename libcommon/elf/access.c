#include "elf/access.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

int64_t elf_modification_time(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_mtim.tv_sec * SECOND +
			 (uint64_t)status->st_mtim.tv_nsec);
}

static struct error *check_extent(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
	if (offset > elf->size || size > elf->size - offset)
		return error_create("%s: the file is cut short or damaged", elf->name);
	return NULL;
}

static struct error *read_descriptor(const struct elf_file *elf, uint64_t offset, size_t size,
				     uint8_t *destination)
{
	struct stat status;
	size_t done = 0;

	while (done < size) {
		ssize_t count = pread(elf->descriptor, destination + done, size - done,
				      (off_t)(offset + done));

		if (count == 0)
			break;
		if (count > 0)
			done += (size_t)count;
		else if (errno != EINTR)
			return error_system(errno, "cannot read %s", elf->name);
	}
	if (fstat(elf->descriptor, &status) != 0)
		return error_system(errno, "cannot examine %s", elf->name);
	if (done < size || (uint64_t)status.st_size != elf->size ||
	    elf_modification_time(&status) != elf->time)
		return error_create("%s: the file changed while it was being read", elf->name);
	return NULL;
}

struct error *elf_read(const struct elf_file *elf, uint64_t offset, size_t size, void *destination)
{
	TRY(check_extent(elf, offset, size));
	if (!elf->image)
		return read_descriptor(elf, offset, size, destination);
	memcpy(destination, elf->image + offset, size);
	return NULL;
}

struct error *elf_read_block(const struct elf_file *elf, uint64_t offset, uint64_t size,
			     uint8_t **block)
{
	TRY(check_extent(elf, offset, size));
	uint8_t *bytes = NULL;
	struct error *error = elf_allocate_block(elf, size, &bytes);

	if (bytes)
		error = elf_read(elf, offset, size, bytes);
	if (error)
		free(bytes);
	else
		*block = bytes;
	return error;
}

/* One outsized file must not end the program, so this does not use memory_allocate(). */
struct error *elf_allocate_block(const struct elf_file *elf, uint64_t size, uint8_t **block)
{
	if (size > ELF_MAX_SECTION_SIZE)
		return error_create("%s: a section is larger than the limit of 16 GiB", elf->name);
	*block = malloc(size + 1);
	if (!*block)
		return error_system(ENOMEM, "cannot read %s", elf->name);
	(*block)[size] = 0;
	return NULL;
}

const struct elf_segment *elf_find_segment(const struct elf_file *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].type == type)
			return &elf->segments[i];
	return NULL;
}

const struct elf_segment *elf_segment_at(const struct elf_file *elf, uint64_t address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
			return segment;
	}
	return NULL;
}

bool elf_offset_to_address(const struct elf_file *elf, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

bool elf_address_to_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset)
{
	const struct elf_segment *segment = elf_segment_at(elf, address);

	if (segment)
		*offset = segment->offset + (address - segment->address);
	return segment != NULL;
}
