#include "elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "elf/headers.h"

static struct elf_file *create(const char *name, int descriptor)
{
	struct elf_file *elf = memory_allocate(1, sizeof(*elf));

	elf->name = text_copy(name);
	elf->descriptor = descriptor;
	return elf;
}

/* Going through the descriptor opens the very file that was checked, whatever its path now is. */
static struct error *make_readable(struct elf_file *elf)
{
	if (!(fcntl(elf->descriptor, F_GETFL) & O_PATH))
		return NULL;
	AUTO_CLOSE int handle = elf->descriptor;
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", handle);

	elf->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return elf->descriptor < 0 ? error_system(errno, "cannot open %s", elf->name) : NULL;
}

struct error *elf_file_adopt(int descriptor, const char *name, struct elf_file **result)
{
	AUTO(elf_file) elf = create(name, descriptor);
	struct stat status;

	if (fstat(descriptor, &status) != 0)
		return error_system(errno, "cannot examine %s", name);
	if (!S_ISREG(status.st_mode))
		return error_create("%s: not a regular file", name);
	TRY(make_readable(elf));
	elf->size = (uint64_t)status.st_size;
	elf->time = elf_modification_time(&status);
	TRY(elf_read_headers(elf));
	*result = TAKE(elf);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **result)
{
	int descriptor = open(path, O_PATH | O_CLOEXEC);

	if (descriptor < 0)
		return error_system(errno, "cannot open %s", path);
	return elf_file_adopt(descriptor, path, result);
}

struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
				   struct elf_file **result)
{
	AUTO(elf_file) elf = create(name, -1);

	elf->image = memory_allocate(size, 1);
	elf->size = size;
	if (size)
		memcpy(elf->image, bytes, size);
	TRY(elf_read_headers(elf));
	*result = TAKE(elf);
	return NULL;
}

void elf_file_destroy(struct elf_file *elf)
{
	if (!elf)
		return;
	for (size_t i = 0; i < elf->section_count; i++)
		free(elf->sections[i].content);
	descriptor_close(&elf->descriptor);
	error_destroy(elf->section_damage);
	free(elf->sections);
	free(elf->segments);
	free(elf->image);
	free(elf->root);
	free(elf->name);
	free(elf);
}

void elf_file_close(struct elf_file *elf)
{
	descriptor_close(&elf->descriptor);
	elf->descriptor = -1;
}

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
