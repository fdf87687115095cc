#include "symbols/debug_info.h"

#include <stdlib.h>

#include "symbols/declaration.h"
#include "symbols/line_table.h"
#include "symbols/scope.h"
#include "symbols/source_name.h"
#include "symbols/split.h"

/* A unit that has code. */
struct compilation {
	struct dwarf_unit *unit; /* that has the entries */
	struct line_table *lines;
	struct dwarf_scope scope;
	bool damaged;
};

/* How many of the units are in the map of addresses. */
enum coverage { COVERS_NONE, COVERS_LISTED, COVERS_ALL };

struct debug_info {
	struct unit_pool pool;
	struct dwarf_file file;
	struct dwarf_file supplement;
	struct split_files split_files;
	struct code_bounds bounds;
	enum coverage coverage;
	struct range_map addresses; /* to the offsets of units */
	struct table listed_units;  /* by offset, those in .debug_aranges */
	struct table compilations;  /* by offset */
	struct declarations declarations;
	struct source_names source_names;
	enum naming naming;
	struct arena arena;
};

struct debug_info *debug_info_create(struct elf_file *elf, struct elf_file *supplement,
				     const char *binary_path, const struct search_paths *paths,
				     enum naming naming)
{
	struct debug_info *info = memory_allocate(1, sizeof(*info));

	dwarf_file_init(&info->file, elf, "", &info->pool);
	if (supplement) {
		dwarf_file_init(&info->supplement, supplement, "", &info->pool);
		info->file.supplement = &info->supplement;
	}
	info->split_files = (struct split_files){ .paths = paths, .binary_path = binary_path };
	info->source_names.declarations = &info->declarations;
	info->naming = naming;
	info->bounds = code_bounds_of(elf);
	/* Every entry and attribute is released here, so libdwarf need not keep a list of them. */
	dwarf_set_de_alloc_flag(false);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	TABLE_FOR_EACH(item, &info->compilations)
		line_table_destroy(((struct compilation *)item->pointer)->lines);
	unit_pool_deinit(&info->pool);
	split_files_deinit(&info->split_files);
	dwarf_file_deinit(&info->file);
	dwarf_file_deinit(&info->supplement);
	range_map_deinit(&info->addresses);
	table_deinit(&info->listed_units);
	table_deinit(&info->compilations);
	source_names_deinit(&info->source_names);
	declarations_deinit(&info->declarations);
	arena_deinit(&info->arena);
	free(info);
}

static struct error *cover_unit(struct range_collector *collector, struct dwarf_unit *unit)
{
	SCOPED(die) root = { 0 };

	TRY(die_open_root(unit, &root));
	return collect_die_ranges(collector, &root, unit->offset);
}

/* A damaged unit does not keep the others out. */
static struct error *cover_unlisted_units(struct debug_info *info,
					  struct range_collector *collector)
{
	struct error *error = dwarf_file_list_units(&info->file, UINT64_MAX);

	for (size_t i = 0; i < info->file.extents.count; i++) {
		uint64_t offset = info->file.extents.items[i].start;

		if (table_get_number(&info->listed_units, offset))
			continue;
		error = error_first(error, cover_unit(collector, unit_at(&info->file, offset)));
		unit_pool_trim(&info->pool);
	}
	return error;
}

static struct error *cover_more(struct debug_info *info)
{
	struct range_collector collector = { .map = &info->addresses, .bounds = info->bounds };
	struct error *error =
		++info->coverage == COVERS_LISTED ?
			collect_listed_ranges(&collector, &info->file, &info->listed_units) :
			cover_unlisted_units(info, &collector);

	range_map_seal(&info->addresses);
	return error;
}

static struct compilation *compilation_at(struct debug_info *info, uint64_t offset)
{
	struct compilation *compilation = table_get(&info->compilations, offset);

	if (!compilation) {
		compilation = arena_allocate(&info->arena, 1, sizeof(*compilation));
		compilation->unit = unit_at(&info->file, offset);
		table_put(&info->compilations, offset, compilation);
	}
	return compilation;
}

static struct error *describe_scope(struct debug_info *info, struct dwarf_unit *unit,
				    struct dwarf_scope *scope)
{
	SCOPED(die) die = { 0 };
	struct form_value value;

	TRY(die_open(unit, scope->die_offset, &die));
	if (die.tag == DW_TAG_inlined_subroutine) {
		TRY(die_read(&die, DW_AT_call_file, &value));
		scope->call_file = value.kind == VALUE_NUMBER ? (uint32_t)value.number : UINT32_MAX;
		TRY(die_read(&die, DW_AT_call_line, &value));
		scope->call_line = (uint32_t)value.number;
	}
	TRY(declarations_find(&info->declarations, &die, &scope->declaration));
	if (info->naming == NAMES_OF_ADDR2LINE)
		return NULL;
	return source_names_find(&info->source_names, unit, scope->declaration,
				 &scope->source_name);
}

static struct source_place place_of(const struct dwarf_scope *scope)
{
	const struct declaration *declaration = scope->declaration;
	struct source_place place = { .function = declaration->name,
				      .start_line = declaration->line };

	if (scope->source_name) {
		place.function = scope->source_name;
		place.linkage_name = declaration->is_linkage_name ? declaration->name : NULL;
	}
	return place;
}

/* Adds a place for each function, outermost first. Each but the last gets the site of its call. */
static struct error *add_functions(struct debug_info *info, struct compilation *compilation,
				   uint64_t address, struct place_list *places)
{
	struct dwarf_unit *unit = compilation->unit;
	struct dwarf_scope *scope = &compilation->scope;

	while (places->count < MAX_PLACES) {
		TRY(scope_find_inner(scope, unit, info->bounds, address, &info->arena, &scope));
		if (!scope)
			break;
		if (!scope->declaration)
			TRY(describe_scope(info, unit, scope));
		if (places->count) {
			struct source_place *caller = &places->items[places->count - 1];

			caller->line = scope->call_line;
			TRY(line_table_path(compilation->lines, scope->call_file, &caller->file));
		}
		*PUSH(places) = place_of(scope);
	}
	return NULL;
}

static void reverse(struct place_list *places)
{
	for (size_t i = 0; i < places->count / 2; i++) {
		struct source_place outer = places->items[i];

		places->items[i] = places->items[places->count - 1 - i];
		places->items[places->count - 1 - i] = outer;
	}
}

static struct error *find_in(struct debug_info *info, struct compilation *compilation,
			     uint64_t address, struct place_list *places)
{
	TRY(add_functions(info, compilation, address, places));
	reverse(places);
	if (!places->count)
		*PUSH(places) = (struct source_place){ 0 };
	TRY(line_table_find(compilation->lines, address, &places->items[0]));
	if (places->count == 1 && !places->items[0].function && !places->items[0].file)
		places->count = 0;
	return NULL;
}

/* Without its split unit, a skeleton still has the lines. */
static struct error *open_compilation(struct debug_info *info, struct compilation *compilation)
{
	struct dwarf_unit *unit = compilation->unit;
	SCOPED(die) root = { 0 };
	const char *directory;
	struct form_value value;

	compilation->damaged = true;
	TRY(die_open_root(unit, &root));
	TRY(die_read(&root, DW_AT_comp_dir, &value));
	TRY(unit_read_string(unit, value, &info->arena, &directory));
	TRY(die_read(&root, DW_AT_stmt_list, &value));
	TRY(line_table_create(unit, value, directory, info->bounds, &compilation->lines));
	compilation->damaged = false;
	return split_files_find(&info->split_files, unit, &compilation->unit);
}

struct error *debug_info_find(struct debug_info *info, uint64_t address, struct place_list *places)
{
	const struct range *range = range_map_find(&info->addresses, address);
	struct error *problem = NULL;

	places->count = 0;
	while (!range && info->coverage < COVERS_ALL && code_bounds_hold(info->bounds, address)) {
		problem = error_first(problem, cover_more(info));
		range = range_map_find(&info->addresses, address);
	}
	struct compilation *compilation = range ? compilation_at(info, range->value) : NULL;

	if (compilation && !compilation->lines && !compilation->damaged)
		problem = error_first(problem, open_compilation(info, compilation));
	if (!compilation || compilation->damaged)
		return problem;
	struct error *damage = find_in(info, compilation, address, places);

	unit_pool_trim(&info->pool);
	if (damage) {
		compilation->damaged = true;
		places->count = 0;
	}
	return error_first(problem, damage);
}
