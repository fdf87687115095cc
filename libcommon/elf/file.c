#include "elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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
