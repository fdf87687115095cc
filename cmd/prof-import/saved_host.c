#include "saved_host.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf/file_search.h"
#include "observation/mapping.h"

struct wanted_file {
	const struct saved_host *saved;
	const struct observed_mapping *mapping;
};

char *build_id_cache_path(const uint8_t *build_id, size_t size, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR");
	const char *home = getenv("HOME");
	SCOPED(buffer) path = { 0 };

	if (folder)
		buffer_add_text(&path, folder);
	else
		buffer_printf(&path, "%s/.debug", home ? home : "");
	buffer_add_text(&path, "/.build-id/");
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

	memcpy(found, elf->build_id, MIN(elf->build_id_size, sizeof(found)));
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
		return description_is_of_this_kernel(saved->description);
	if (elf->root)
		return true;
	return fstat(elf->descriptor, &status) == 0 &&
	       (!mapping->inode || (uint32_t)status.st_ino == (uint32_t)mapping->inode) &&
	       (!saved->description->written_at || elf->time <= saved->description->written_at);
}

static struct error *check_file(const struct elf_file *elf, const void *context)
{
	const struct wanted_file *wanted = context;

	if (is_recorded_file(wanted->saved, elf, wanted->mapping))
		return NULL;
	return error_create("%s is not the file that was recorded", elf->name);
}

static struct error *open_own_vdso(const struct wanted_file *wanted, struct elf_file **result)
{
	AUTO(elf_file) elf = NULL;

	TRY(mapping_open_vdso(wanted->mapping, &elf));
	if (!is_recorded_file(wanted->saved, elf, wanted->mapping))
		return error_create("this kernel has another vdso");
	*result = TAKE(elf);
	return NULL;
}

/* Tries the file under the sysroot, at its own path, and among perf's copies. */
static struct error *open_mapped_file(struct host *host, int32_t tid UNUSED,
				      const struct observed_mapping *mapping,
				      struct elf_file **result)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	const struct wanted_file wanted = { saved, mapping };
	AUTO_FREE char *path = mapping_plain_path(mapping);
	bool is_vdso = strcmp(path, VDSO_PATH) == 0;
	AUTO(error) error =
		is_vdso ? open_own_vdso(&wanted, result) :
			  file_search_open(saved->sysroot, path, check_file, &wanted, result);

	if (error && mapping->build_id_size) {
		AUTO_FREE char *copy = build_id_cache_path(
			mapping->build_id, mapping->build_id_size, is_vdso ? "vdso" : "elf");
		AUTO(error) lack = file_search_open(NULL, copy, check_file, &wanted, result);

		if (!lack)
			return NULL;
	}
	return error_advise(TAKE(error), "give --sysroot a folder that has the original");
}

static bool is_reachable(struct host *host UNUSED, const struct elf_file *elf)
{
	return !strstr(elf->name, "/.build-id/");
}

/* A JIT's files do not say which machine they are from. Returns an O_PATH descriptor or -1. */
static int open_jit_folder(struct host *host, int32_t tid UNUSED, const char *path)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	SCOPED(candidates) candidates = { 0 };

	if (!saved->sysroot && !description_is_of_this_kernel(saved->description))
		return -1;
	candidates_add_recorded(&candidates, &(struct search_paths){ .sysroot = saved->sysroot },
				"%s", path);
	if (saved->sysroot && candidates.count < 2) /* it is not under the sysroot */
		return -1;
	return open(candidates.items[0], O_PATH | O_CLOEXEC);
}

static struct perf_map_location locate_perf_map(struct host *host, int32_t pid, int32_t tid)
{
	const struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	const struct perf_event_attr *first = &saved->description->events.items[0].attributes;

	return (struct perf_map_location){
		.folder = open_jit_folder(host, tid, "/tmp"),
		.inner_pid = pid,
		.user = geteuid(),
		.end = saved->sysroot ? 0 : saved->description->written_at,
		.is_complete = saved->description->written_at != 0,
		.is_timed = first->use_clockid && first->clockid == CLOCK_MONOTONIC,
	};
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
	saved->host = (struct host){
		.name = description->host,
		.arch = arch,
		.open_mapped_file = open_mapped_file,
		.is_reachable = is_reachable,
		.kernel_names_advice =
			"neither /proc/kallsyms nor ~/.debug gives the recorded kernel's addresses; "
			"import it as root where it was recorded, or unpack its perf archive here",
		.open_kernel_symbols = saved_kernel_open_symbols,
		.locate_kernel_code = saved_kernel_locate,
		.locate_perf_map = locate_perf_map,
		.open_path = open_jit_folder,
	};
	return NULL;
}

void saved_host_deinit(struct saved_host *saved)
{
	free(saved->symbols);
	buffer_deinit(&saved->shifted_symbols);
	free(saved->places.items);
	range_map_deinit(&saved->extents);
	arena_deinit(&saved->names);
}
