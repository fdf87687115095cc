#include "symbols/split.h"

#include <errno.h>

#include "symbols/dwp_index.h"

/* What a skeleton says of its split unit. */
struct skeleton_unit {
	struct dwarf_unit *unit;
	uint64_t id;
	uint64_t ranges_base; /* before DWARF 5 */
	const char *name;
	const char *folder; /* of the compilation */
};

static uint64_t read_split_id(struct die root)
{
	struct form_value id = die_value(root, DW_AT_GNU_dwo_id);

	return id.kind == VALUE_ABSENT ? root.unit->split_id : id.number;
}

static struct error *open_file(const char *path, struct dwarf_pool *pool, struct dwarf_file **file)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(path, &elf));
	TRY(TAKE(elf->section_damage));
	*file = dwarf_file_create(pool, TAKE(elf), true);
	return NULL;
}

/* A split unit has no attributes for its bases. Its tables begin right after their headers. */
static void set_bases(struct dwarf_unit *unit, const struct skeleton_unit *skeleton,
		      const struct contributions *parts)
{
	bool is_standard = unit->encoding.version >= 5;
	uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;

	unit->skeleton = skeleton->unit;
	unit->base_address = skeleton->unit->base_address;
	unit->string_offsets_base = parts->string_offsets + (is_standard ? length_size + 4 : 0);
	unit->ranges_base =
		is_standard ? parts->range_lists + length_size + 8 : skeleton->ranges_base;
}

/* Sets `full` only if the unit at that place is the skeleton's. */
static struct error *try_unit(struct dwarf_file *file, const struct contributions *parts,
			      const struct skeleton_unit *skeleton, struct dwarf_unit **full)
{
	struct dwarf_unit *unit = unit_at(file, parts->info);

	unit->abbrev_base = parts->abbrev;
	struct die root = die_root(unit);

	if (root.tag == DW_TAG_compile_unit && read_split_id(root) == skeleton->id) {
		set_bases(unit, skeleton, parts);
		*full = unit;
	}
	return TAKE(file->pool->damage);
}

static struct error *open_package(struct split_files *files, const struct dwarf_file *skeletons)
{
	SCOPED(candidates) candidates = { 0 };
	AUTO_FREE char *path = text_format("%s.dwp", files->binary_path);
	const char *origin = skeletons->elf->name;
	AUTO_FREE char *beside = text_format("%s.dwp", origin);

	files->sought_package = true;
	candidates_add_in_given_folders(&candidates, files->paths, text_basename(path));
	candidates_add_recorded(&candidates, files->paths, "%s", path);
	candidates_add_beside(&candidates, files->paths, origin, text_basename(beside));
	for (size_t i = 0; i < candidates.count && !files->package; i++) {
		AUTO(error) error =
			open_file(candidates.items[i], skeletons->pool, &files->package);

		if (error && !is_absence(error))
			return TAKE(error);
	}
	return NULL;
}

static struct error *try_package(struct split_files *files, const struct skeleton_unit *skeleton,
				 struct dwarf_unit **full)
{
	struct contributions parts;
	struct cursor index;

	if (!files->sought_package)
		TRY(open_package(files, skeleton->unit->file));
	if (!files->package)
		return NULL;
	struct dwarf_file *file = files->package;

	TRY(elf_section_load(file->elf, elf_find_section(file->elf, ".debug_cu_index"), &index));
	if (dwp_index_find(index, skeleton->id, &parts))
		TRY(try_unit(file, &parts, skeleton, full));
	return *full ? NULL : error_create("%s is damaged or from another build", file->elf->name);
}

static struct error *try_object(const char *path, const struct skeleton_unit *skeleton,
				struct dwarf_unit **full)
{
	struct dwarf_file *file = NULL;

	TRY(open_file(path, skeleton->unit->file->pool, &file));
	/* Sections of the same name come first, one for each of gcc's type units. */
	for (size_t i = 0; i < file->elf->section_count; i++)
		if (strcmp(file->elf->sections[i].name, ".debug_info.dwo") == 0)
			file->sections[SECTION_INFO] = &file->elf->sections[i];
	/* A program may have more objects than we have descriptors, so each is read at once. */
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		dwarf_file_seek(file, id, 0);
	dwarf_file_list_units(file, UINT64_MAX);
	elf_file_close(file->elf);
	TRY(TAKE(file->pool->damage));
	for (size_t i = 0; i < file->extents.count && !*full; i++) {
		const struct contributions parts = { .info = file->extents.items[i].start };

		TRY(try_unit(file, &parts, skeleton, full));
	}
	return *full ? NULL : error_create("%s is from another build", path);
}

static struct error *try_objects(struct split_files *files, const struct skeleton_unit *skeleton,
				 struct dwarf_unit **full)
{
	SCOPED(candidates) candidates = { 0 };
	const char *name = skeleton->name;
	const char *origin = skeleton->unit->file->elf->name;
	AUTO_FREE char *path = name[0] == '/' || !*skeleton->folder ?
				       text_copy(name) :
				       text_format("%s/%s", skeleton->folder, name);
	AUTO(error) problem = NULL;

	candidates_add_recorded(&candidates, files->paths, "%s", path);
	candidates_add_in_given_folders(&candidates, files->paths, name);
	candidates_add_in_given_folders(&candidates, files->paths, text_basename(name));
	candidates_add_beside(&candidates, files->paths, origin, name);
	candidates_add_beside(&candidates, files->paths, origin, text_basename(name));
	for (size_t i = 0; i < candidates.count; i++) {
		AUTO(error) error = try_object(candidates.items[i], skeleton, full);

		if (!error)
			return NULL;
		if (!problem && !is_absence(error))
			problem = TAKE(error);
	}
	return problem ? TAKE(problem) : error_system(ENOENT, "cannot open %s", path);
}

struct error *split_files_find(struct split_files *files, struct dwarf_unit *unit,
			       struct dwarf_unit **full)
{
	struct dwarf_pool *pool = unit->file->pool;
	struct die root = die_root(unit);
	struct dwarf_unit *found = NULL;

	*full = unit;
	if (!die_has(root, DW_AT_dwo_name))
		return TAKE(pool->damage);
	const struct skeleton_unit skeleton = {
		.unit = unit,
		.id = read_split_id(root),
		.ranges_base = die_value(root, DW_AT_GNU_ranges_base).number,
		.name = die_text(root, DW_AT_dwo_name, &pool->arena),
		.folder = die_text(root, DW_AT_comp_dir, &pool->arena),
	};

	TRY(TAKE(pool->damage));
	AUTO(error) problem = try_package(files, &skeleton, &found);

	if (!found)
		problem = error_first(problem, try_objects(files, &skeleton, &found));
	if (!found)
		return TAKE(problem);
	*full = found;
	return NULL;
}
