/*
 * Finds the files that a dead process had mapped. A core file has the first page of each, and so
 * its build id: a file counts only if it is that very build.
 */
#include "elf/file_search.h"
#include "observation/mapping.h"
#include "prof-dump/core/core.h"

enum { FIRST_PAGE_SIZE = 4096 };

/* What the core file tells of a module. */
struct wanted_module {
	const struct elf_file *original; /* its headers, or NULL */
	bool was_deleted;
	int64_t dumped_at;
};

/* The headers of the module as the process had them, for the caller to destroy; or NULL. */
static struct elf_file *read_first_page(const struct core *core, const struct core_module *module)
{
	const struct core_region *region = core_find_region(core, module->address);
	uint8_t page[FIRST_PAGE_SIZE];
	struct elf_file *elf = NULL;

	if (!region || region->module != module || region->module_offset ||
	    region->dumped < sizeof(page))
		return NULL;
	AUTO(error) error = elf_read(core->elf, region->offset, sizeof(page), page);

	if (!error)
		error = elf_file_from_memory(page, sizeof(page), module->path, &elf);
	return elf;
}

static struct error *compare_build_ids(const struct elf_file *elf, const struct elf_file *original)
{
	SCOPED(buffer) id = { 0 };

	if (elf->build_id_size == original->build_id_size &&
	    !memcmp(elf->build_id, original->build_id, elf->build_id_size))
		return NULL;
	buffer_add_hex(&id, original->build_id, original->build_id_size);
	return error_create("%s is another build than the process had, whose build id is %s",
			    elf->name, buffer_text(&id));
}

static bool has_same_segments(const struct elf_file *elf, const struct elf_file *original)
{
	return elf->segment_count == original->segment_count &&
	       (!elf->segment_count || !memcmp(elf->segments, original->segments,
					       elf->segment_count * sizeof(*elf->segments)));
}

/* Without a build id, a copy under --sysroot is taken on the user's word, if its headers fit. */
static struct error *check_build(const struct elf_file *elf, const void *context)
{
	const struct wanted_module *wanted = context;
	const struct elf_file *original = wanted->original;

	if (original && original->build_id_size)
		return compare_build_ids(elf, original);
	if (original && !has_same_segments(elf, original))
		return error_create("%s is another build than the process had", elf->name);
	if (!elf->root && (wanted->was_deleted || elf->time > wanted->dumped_at))
		return error_create("%s has been replaced since the process mapped it", elf->name);
	return NULL;
}

static struct error *search(const struct core *core, struct core_module *module)
{
	AUTO_FREE char *path =
		mapping_plain_path(&(struct observed_mapping){ .path = module->path });
	AUTO(elf_file) original = read_first_page(core, module);
	struct wanted_module wanted = { .original = original,
					.was_deleted = strcmp(path, module->path) != 0,
					.dumped_at = core->elf->time };

	return file_search_open(core->sysroot, path, check_build, &wanted, &module->elf);
}

const struct elf_file *core_open_module(struct core *core, struct core_module *module)
{
	if (!module->elf && !module->failure)
		module->failure = search(core, module);
	return module->elf;
}

static bool holds_code(const struct elf_file *elf, const struct core_region *region)
{
	uint64_t size = region->end - region->start;

	for (size_t i = 0; elf && i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    segment->offset < region->module_offset + size &&
		    region->module_offset < segment->offset + segment->file_size)
			return true;
	}
	return false;
}

bool core_region_is_code(struct core *core, const struct core_region *region)
{
	if (region->has_flags)
		return region->flags & PF_X;

	AUTO(elf_file) original = read_first_page(core, region->module);

	return holds_code(original ? original : core_open_module(core, region->module), region);
}
