#include "observation/mapping.h"

#include <sys/auxv.h>
#include <sys/stat.h>

#define DELETED_NOTE " (deleted)"

bool mapping_has_file(const struct observed_mapping *mapping)
{
	const char *path = mapping->path;

	if (path[0] != '/')
		return strcmp(path, VDSO_PATH) == 0;
	/* The kernel backs shared anonymous memory with files that nobody can open. */
	return !text_has_prefix(path, "/dev/zero") && !text_has_prefix(path, "/anon_hugepage") &&
	       !text_has_prefix(path, "/SYSV");
}

bool mapping_is_memory_file(const struct observed_mapping *mapping)
{
	return text_has_prefix(mapping->path, "/memfd:");
}

char *mapping_plain_path(const struct observed_mapping *mapping)
{
	char *path = text_copy(mapping->path);
	size_t length = strlen(path);
	size_t note_length = strlen(DELETED_NOTE);

	if (length > note_length && strcmp(path + length - note_length, DELETED_NOTE) == 0)
		path[length - note_length] = '\0';
	return path;
}

struct error *mapping_open_vdso(const struct observed_mapping *mapping, struct elf_file **result)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds only integers
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	/* The kernel puts that of a 32-bit process below 4 GiB. */
	if (!own || mapping->start <= UINT32_MAX)
		return error_create("the target's vdso is not this program's");
	return elf_file_from_memory(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize,
				    VDSO_PATH, result);
}

bool mapped_file_has_changed(const struct elf_file *elf)
{
	struct stat status;

	return fstat(elf->descriptor, &status) == 0 &&
	       ((uint64_t)status.st_size != elf->size ||
		elf_modification_time(&status) != elf->time);
}
