/*
 * Finds the files that a dead process had mapped. A core file has the first page of each, and so
 * its build id: a file counts only if it is that very build.
 */
#include "elf/candidates.h"
#include "observation/mapping.h"
#include "prof-dump/core/core.h"

enum { FIRST_PAGE_SIZE = 4096 };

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
static struct error *check_build(const struct core *core, const struct elf_file *elf,
				 const struct elf_file *original, bool was_deleted)
{
	if (original && original->build_id_size)
		return compare_build_ids(elf, original);
	if (original && !has_same_segments(elf, original))
		return error_create("%s is another build than the process had", elf->name);
	if (!elf->root && (was_deleted || elf->time > core->elf->time))
		return error_create("%s has been replaced since the process mapped it", elf->name);
	return NULL;
}

static struct error *search(const struct core *core, struct core_module *module)
{
	AUTO_FREE char *path =
		mapping_plain_path(&(struct observed_mapping){ .path = module->path });
	AUTO(elf_file) original = read_first_page(core, module);
	SCOPED(candidates) candidates = { 0 };
	AUTO(error) absence = NULL;
	AUTO(error) mismatch = NULL;

	candidates_add_recorded(&candidates, &(struct search_paths){ .sysroot = core->sysroot },
				"%s", path);
	for (size_t i = 0; i < candidates.count; i++) {
		AUTO(elf_file) elf = NULL;

		absence = error_first(absence, elf_file_open(candidates.items[i], &elf));
		if (!elf)
			continue;
		if (strcmp(elf->name, path) != 0)
			elf->root = text_copy(core->sysroot);

		struct error *error = check_build(core, elf, original, strcmp(path, module->path));

		if (!error) {
			module->elf = TAKE(elf);
			return NULL;
		}
		mismatch = error_first(mismatch, error);
	}
	return mismatch ? TAKE(mismatch) :
	       absence	? TAKE(absence) :
			  error_create("cannot find %s", path);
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
