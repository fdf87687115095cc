#include "saved_host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "elf/candidates.h"
#include "observation/mapping.h"

#define KERNEL_PATH "[kernel.kallsyms]"

static bool is_this_kernel(const struct description *description)
{
	struct utsname system;

	return uname(&system) == 0 &&
	       (!description->release ||
		(description->host && !strcmp(description->host, system.nodename) &&
		 !strcmp(description->release, system.release)));
}

/* perf record keeps a copy of each file that had samples. The caller frees the path. */
static char *cached_path(const uint8_t *build_id, size_t size, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR");
	const char *home = getenv("HOME");
	SCOPED(buffer) path = { 0 };

	buffer_printf(&path, "%s%s/.build-id/",
		      folder ? folder :
		      home   ? home :
			       "",
		      folder ? "" : "/.debug");
	buffer_add_hex(&path, build_id, 1);
	buffer_add_byte(&path, '/');
	buffer_add_hex(&path, build_id + 1, size - 1);
	buffer_printf(&path, "/%s", name);
	return buffer_take_text(&path);
}

/* Old versions of perf pad a shorter build id with zeros, and all cut a longer one. */
static bool has_build_id(const struct elf_file *elf, const struct observed_mapping *mapping)
{
	uint8_t found[PERF_BUILD_ID_SIZE] = { 0 };

	memcpy(found, elf->build_id, LESSER(elf->build_id_size, sizeof(found)));
	return elf->build_id_size && memcmp(found, mapping->build_id, mapping->build_id_size) == 0;
}

/* Without a build id, a copy under --sysroot is taken on the user's word. */
static bool is_recorded_file(const struct saved_host *saved, const struct elf_file *elf,
			     const struct observed_mapping *mapping)
{
	struct stat status;

	if (mapping->build_id_size)
		return has_build_id(elf, mapping);
	if (elf->image)
		return is_this_kernel(saved->description);
	if (elf->root)
		return true;
	return fstat(elf->descriptor, &status) == 0 &&
	       (!mapping->inode || (uint32_t)status.st_ino == (uint32_t)mapping->inode) &&
	       (!saved->recorded_until || elf->time <= saved->recorded_until);
}

static struct error *open_original(const struct saved_host *saved,
				   const struct observed_mapping *mapping, struct elf_file **result)
{
	AUTO_FREE char *path = mapping_plain_path(mapping);

	if (strcmp(path, VDSO_PATH) == 0)
		return mapping_open_vdso(mapping, result);

	SCOPED(candidates) candidates = { 0 };
	AUTO(error) error = NULL;

	candidates_add_recorded(&candidates, &(struct search_paths){ .sysroot = saved->sysroot },
				"%s", path);
	for (size_t i = 0; i < candidates.count; i++) {
		AUTO(elf_file) elf = NULL;
		struct error *failure = elf_file_open(candidates.items[i], &elf);

		if (elf && strcmp(elf->name, path) != 0)
			elf->root = text_copy(saved->sysroot);
		if (elf && is_recorded_file(saved, elf, mapping)) {
			*result = TAKE(elf);
			return NULL;
		}
		error = error_first(error,
				    failure ? failure :
					      error_create("%s is not the file that was recorded",
							   candidates.items[i]));
	}
	return TAKE(error);
}

static struct error *open_mapped_file(struct host *host, int32_t tid UNUSED,
				      const struct observed_mapping *mapping,
				      struct elf_file **result)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	AUTO(elf_file) elf = NULL;
	AUTO(error) error = open_original(saved, mapping, &elf);

	if (elf && !is_recorded_file(saved, elf, mapping)) {
		error = error_create("this kernel has another vdso");
		elf_file_destroy(TAKE(elf));
	}
	if (!elf && mapping->build_id_size) {
		AUTO_FREE char *copy =
			cached_path(mapping->build_id, mapping->build_id_size,
				    strcmp(mapping->path, VDSO_PATH) ? "elf" : "vdso");

		error_destroy(elf_file_open(copy, &elf));
	}
	if (!elf || !is_recorded_file(saved, elf, mapping))
		return error_advise(TAKE(error), "give --sysroot a folder that has the original");
	*result = TAKE(elf);
	return NULL;
}

static bool is_reachable(struct host *host UNUSED, const struct elf_file *elf)
{
	return !strstr(elf->name, "/.build-id/");
}

static FILE *open_kernel_symbols(struct host *host)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);

	return saved->kernel_symbols ? fopen(saved->kernel_symbols, "re") : NULL;
}

static struct perf_map_location locate_perf_map(struct host *host, int32_t pid, int32_t tid UNUSED)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	AUTO_FREE char *folder = text_format("%s/tmp", saved->sysroot ? saved->sysroot : "");
	bool is_there = saved->sysroot || is_this_kernel(saved->description);

	return (struct perf_map_location){ is_there ? open(folder, O_PATH | O_CLOEXEC) : -1, pid,
					   geteuid(),
					   .end = saved->sysroot ? 0 : saved->recorded_until };
}

struct error *saved_host_init(struct saved_host *saved)
{
	const struct description *description = saved->description;
	const struct arch *arch = description->arch ? arch_by_name(description->arch) : arch_host();

	/* A file that is cut does not name its processor, but the registers give it away. */
	if (!description->arch && description->events.items[0].layout.sample_regs_user ==
					  registers_perf_mask(&arch_aarch64))
		arch = &arch_aarch64;
	if (!arch)
		return error_advise(error_create("it was recorded on %s, and only x86_64 and "
						 "aarch64 can be unwound",
						 description->arch),
				    "Convert it with perf script, whose text every filter reads.");
	saved->host = (struct host){ .name = description->host,
				     .arch = arch,
				     .open_mapped_file = open_mapped_file,
				     .is_reachable = is_reachable,
				     .open_kernel_symbols = open_kernel_symbols,
				     .locate_perf_map = locate_perf_map };
	return NULL;
}

void saved_host_deinit(struct saved_host *saved)
{
	free(saved->kernel_symbols);
}

/* 0 if the list lacks the symbol, or hides its address. */
static uint64_t find_kernel_symbol(const char *path, const char *name)
{
	FILE *list = fopen(path, "re");
	AUTO_FREE char *ending = text_format(" %s\n", name);
	uint64_t address = 0;
	char line[512];

	while (list && fgets(line, sizeof(line), list)) {
		if (strstr(line, ending)) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	if (list)
		fclose(list);
	return address;
}

/* Its path ends in the name of a symbol, and its offset is the address of that. */
void saved_host_map_kernel(struct saved_host *saved, const struct observed_mapping *mapping)
{
	if (!text_has_prefix(mapping->path, KERNEL_PATH) || saved->kernel_symbols ||
	    !mapping->file_offset)
		return;

	const char *symbol = mapping->path + strlen(KERNEL_PATH);
	const struct recorded_build_id *id =
		description_find_build_id(saved->description, KERNEL_PATH);

	if (is_this_kernel(saved->description) &&
	    find_kernel_symbol("/proc/kallsyms", symbol) == mapping->file_offset) {
		saved->kernel_symbols = text_copy("/proc/kallsyms");
	} else if (id) {
		saved->kernel_symbols = cached_path(id->bytes, id->size, "kallsyms");
		saved->kernel_shift =
			mapping->file_offset - find_kernel_symbol(saved->kernel_symbols, symbol);
		saved->kernel_start = mapping->start;
		saved->kernel_end = mapping->start + mapping->size;
	}
}

uint64_t saved_host_kernel_address(const struct saved_host *saved, uint64_t address)
{
	/* In a list from another boot, modules are elsewhere. No function holds this address. */
	const uint64_t nameless = 2;

	if (!saved->kernel_shift)
		return address;
	return address >= saved->kernel_start && address < saved->kernel_end ?
		       address - saved->kernel_shift :
		       nameless;
}
