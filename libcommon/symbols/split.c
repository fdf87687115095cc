#include "symbols/split.h"

#include <errno.h>
#include <stdlib.h>

#include "symbols/dwp_index.h"

struct split_file {
	struct dwarf_file dwarf; /* whose ELF file is owned */
	struct split_file *older;
};

/* What a skeleton says of its split unit. */
struct skeleton_unit {
	struct dwarf_unit *unit;
	uint64_t id;
	uint64_t ranges_base; /* before DWARF 5 */
	const char *name;
	const char *folder; /* of the compilation */
};

void split_files_deinit(struct split_files *files)
{
	while (files->newest) {
		struct split_file *file = files->newest;

		files->newest = file->older;
		dwarf_file_deinit(&file->dwarf);
		elf_file_destroy(file->dwarf.elf);
		free(file);
	}
}

static struct error *read_split_id(const struct die *root, uint64_t *id)
{
	struct form_value value;

	TRY(die_read(root, DW_AT_GNU_dwo_id, &value));
	*id = value.kind == VALUE_ABSENT ? root->unit->split_id : value.number;
	return NULL;
}

/* Leaves the name NULL if the unit is no skeleton. */
static struct error *read_skeleton(struct skeleton_unit *skeleton)
{
	struct arena *arena = &skeleton->unit->file->pool->arena;
	SCOPED(die) root = { 0 };
	struct form_value value;

	TRY(die_open_root(skeleton->unit, &root));
	TRY(die_read_either(&root, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &value));
	if (value.kind == VALUE_ABSENT)
		return NULL;
	TRY(unit_read_string(skeleton->unit, value, arena, &skeleton->name));
	TRY(die_read(&root, DW_AT_comp_dir, &value));
	TRY(unit_read_string(skeleton->unit, value, arena, &skeleton->folder));
	TRY(die_read(&root, DW_AT_GNU_ranges_base, &value));
	skeleton->ranges_base = value.number;
	return read_split_id(&root, &skeleton->id);
}

static struct error *open_file(struct split_files *files, const char *path, struct unit_pool *pool)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(path, &elf));
	if (elf->section_damage)
		return TAKE(elf->section_damage);
	struct split_file *file = memory_allocate(1, sizeof(*file));

	dwarf_file_init(&file->dwarf, TAKE(elf), ".dwo", pool);
	file->older = files->newest;
	files->newest = file;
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
	SCOPED(die) root = { 0 };
	uint64_t id;

	unit->abbrev_base = parts->abbrev;
	unit->bases_known = true;
	TRY(die_open_root(unit, &root));
	TRY(read_split_id(&root, &id));
	if (root.tag == DW_TAG_compile_unit && id == skeleton->id) {
		set_bases(unit, skeleton, parts);
		*full = unit;
	}
	return NULL;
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
		AUTO(error) error = open_file(files, candidates.items[i], skeletons->pool);

		if (!error)
			files->package = files->newest;
		else if (!is_absence(error))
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
	struct dwarf_file *file = &files->package->dwarf;

	TRY(elf_section_load(file->elf, elf_find_section(file->elf, ".debug_cu_index"), &index));
	if (dwp_index_find(index, skeleton->id, &parts))
		TRY(try_unit(file, &parts, skeleton, full));
	return *full ? NULL : error_create("%s is damaged or from another build", file->elf->name);
}

static struct error *search_object(struct dwarf_file *file, const struct skeleton_unit *skeleton,
				   struct dwarf_unit **full)
{
	struct cursor content;

	/* Sections of the same name come first, one for each of gcc's type units. */
	for (size_t i = 0; i < file->elf->section_count; i++)
		if (strcmp(file->elf->sections[i].name, ".debug_info.dwo") == 0)
			file->sections[SECTION_INFO] = &file->elf->sections[i];
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		TRY(dwarf_file_seek(file, id, 0, &content));
	TRY(dwarf_file_list_units(file, UINT64_MAX));
	for (size_t i = 0; i < file->extents.count && !*full; i++) {
		const struct contributions parts = { .info = file->extents.items[i].start };

		TRY(try_unit(file, &parts, skeleton, full));
	}
	return *full ? NULL : error_create("%s is from another build", file->elf->name);
}

/* A program may have more objects than a process has descriptors, so each is read at once. */
static struct error *try_object(struct split_files *files, const char *path,
				const struct skeleton_unit *skeleton, struct dwarf_unit **full)
{
	TRY(open_file(files, path, skeleton->unit->file->pool));
	struct error *error = search_object(&files->newest->dwarf, skeleton, full);

	elf_file_close(files->newest->dwarf.elf);
	return error;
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
		AUTO(error) error = try_object(files, candidates.items[i], skeleton, full);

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
	struct skeleton_unit skeleton = { .unit = unit };
	struct dwarf_unit *found = NULL;

	*full = unit;
	TRY(read_skeleton(&skeleton));
	if (!skeleton.name)
		return NULL;
	AUTO(error) problem = try_package(files, &skeleton, &found);

	if (!found)
		problem = error_first(problem, try_objects(files, &skeleton, &found));
	if (!found)
		return TAKE(problem);
	*full = found;
	return NULL;
}
