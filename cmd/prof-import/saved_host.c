#include "saved_host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build_id_cache.h"
#include "elf/candidates.h"
#include "observation/mapping.h"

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
			build_id_cache_path(mapping->build_id, mapping->build_id_size,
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
	return saved_kernel_open_symbols(&CONTAINER_OF(host, struct saved_host, host)->kernel);
}

static struct kernel_place locate_kernel_code(struct host *host, uint64_t address)
{
	return saved_kernel_locate(&CONTAINER_OF(host, struct saved_host, host)->kernel, address);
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

	return (struct perf_map_location){
		.folder = open_jit_folder(host, tid, "/tmp"),
		.inner_pid = pid,
		.user = geteuid(),
		.end = saved->sysroot ? 0 : saved->recorded_until,
		.is_complete = saved->recorded_until != 0,
		.is_timed = saved->description->events.items[0].has_monotonic_clock,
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
	saved->kernel =
		(struct saved_kernel){ .description = description, .folder = saved->folder };
	saved->host = (struct host){
		.name = description->host,
		.arch = arch,
		.open_mapped_file = open_mapped_file,
		.is_reachable = is_reachable,
		.kernel_names_advice =
			"neither /proc/kallsyms nor ~/.debug gives the recorded kernel's addresses; "
			"import it as root where it was recorded, or unpack its perf archive here",
		.open_kernel_symbols = open_kernel_symbols,
		.locate_kernel_code = locate_kernel_code,
		.locate_perf_map = locate_perf_map,
		.open_path = open_jit_folder,
	};
	return NULL;
}

void saved_host_deinit(struct saved_host *saved)
{
	saved_kernel_deinit(&saved->kernel);
}
