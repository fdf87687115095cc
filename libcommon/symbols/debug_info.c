#include "symbols/debug_info.h"

#include "base/dictionary.h"
#include "symbols/line_table.h"
#include "symbols/source_name.h"
#include "symbols/split.h"

/*
 * A unit, a function or an inlined call. They form a tree by address, of which each level is read
 * when an address first leads there.
 */
struct dwarf_scope {
	struct die die;
	struct range_map inner_ranges; /* to indexes of `inner`; it belongs to the arena */
	struct dwarf_scope *inner;     /* NULL until they have been read */

	const struct source_place
		*function; /* its names and first line; NULL until they are read */
	uint32_t call_file;
	uint32_t call_line;
};

/* A unit that has code. */
struct compilation {
	struct line_table *lines;
	struct dwarf_scope scope; /* of the split unit, if this is a skeleton */
	bool damaged;
};

/* How many of the units are in the map of addresses. */
enum coverage { COVERS_NONE, COVERS_LISTED, COVERS_ALL };

struct debug_info {
	struct dwarf_pool pool;
	struct dwarf_file *file;
	struct split_files split_files;
	struct code_bounds bounds;
	enum coverage coverage;
	struct range_map addresses;  /* to the offsets of units */
	struct table listed_units;   /* by offset, those in .debug_aranges */
	struct table compilations;   /* by offset */
	struct dictionary functions; /* by their entries */
	enum naming naming;
};

struct debug_info *debug_info_create(struct elf_file *elf, struct elf_file *supplement,
				     const char *binary_path, const struct search_paths *paths,
				     enum naming naming)
{
	struct debug_info *info = memory_allocate(1, sizeof(*info));

	info->file = dwarf_file_create(&info->pool, elf, false);
	if (supplement)
		info->file->supplement = dwarf_file_create(&info->pool, supplement, false);
	info->split_files = (struct split_files){ .paths = paths, .binary_path = binary_path };
	info->naming = naming;
	info->bounds = code_bounds_of(elf);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	TABLE_FOR_EACH(item, &info->compilations)
		line_table_destroy(((struct compilation *)item->pointer)->lines);
	dwarf_pool_deinit(&info->pool);
	range_map_deinit(&info->addresses);
	table_deinit(&info->listed_units);
	table_deinit(&info->compilations);
	dictionary_deinit(&info->functions);
	free(info);
}

/* A damaged unit does not keep the others out. */
static void cover_unlisted_units(struct debug_info *info, struct range_collector *collector)
{
	struct error *damage = NULL;

	dwarf_file_list_units(info->file, UINT64_MAX);
	for (size_t i = 0; i < info->file->extents.count; i++) {
		uint64_t offset = info->file->extents.items[i].start;

		damage = error_first(damage, TAKE(info->pool.damage));
		if (!table_get_number(&info->listed_units, offset))
			collect_die_ranges(collector, die_root(unit_at(info->file, offset)),
					   offset);
		dwarf_pool_trim(&info->pool);
	}
	info->pool.damage = error_first(damage, info->pool.damage);
}

static struct error *cover_more(struct debug_info *info)
{
	struct range_collector collector = { .map = &info->addresses, .bounds = info->bounds };

	if (++info->coverage == COVERS_LISTED)
		collect_listed_ranges(&collector, info->file, &info->listed_units);
	else
		cover_unlisted_units(info, &collector);
	range_map_seal(&info->addresses);
	return TAKE(info->pool.damage);
}

static void read_inner_scopes(struct debug_info *info, struct dwarf_scope *outer)
{
	SCOPED(range_map) ranges = { 0 };
	struct range_collector collector = { .map = &ranges, .bounds = info->bounds };
	struct die_walk walk = die_walk_begin(outer->die, INNER_CODE);
	LIST_OF(struct dwarf_scope) inner = { 0 };

	for (struct die die; die_walk_next(&walk, &die);) {
		collect_die_ranges(&collector, die, inner.count);
		*PUSH(&inner) = (struct dwarf_scope){ .die = die };
	}
	range_map_seal(&ranges);
	outer->inner =
		arena_copy(&info->pool.arena, inner.items, inner.count * sizeof(*inner.items));
	outer->inner_ranges.count = ranges.count;
	outer->inner_ranges.items =
		arena_copy(&info->pool.arena, ranges.items, ranges.count * sizeof(*ranges.items));
	free(inner.items);
}

/* The scope directly in `outer` that holds `address`, or NULL. */
static struct dwarf_scope *find_inner_scope(struct debug_info *info, struct dwarf_scope *outer,
					    uint64_t address)
{
	if (!outer->inner)
		read_inner_scopes(info, outer);
	const struct range *range = range_map_find(&outer->inner_ranges, address);

	return range ? &outer->inner[range->value] : NULL;
}

/* `unit` is the one that has the function's code. */
static const struct source_place *read_function(struct debug_info *info, struct dwarf_unit *unit,
						struct die die)
{
	struct arena *arena = &info->pool.arena;
	struct source_place *place = arena_allocate(arena, 1, sizeof(*place));
	struct declaration declaration = die_declaration(die, arena);
	AUTO_FREE char *name =
		info->naming == NAMES_DISTINCT ? source_name_make(unit, &declaration) : NULL;

	place->start_line = declaration.line;
	if (name) {
		place->function = arena_text(arena, name);
		place->linkage_name = declaration.is_linkage_name ? declaration.name : NULL;
	} else if (*declaration.name) {
		place->function = declaration.name;
	}
	return place;
}

/* All the calls of an inlined function share what is read from their origin. */
static void describe_scope(struct debug_info *info, struct dwarf_scope *scope)
{
	struct die die = scope->die;

	if (die.tag == DW_TAG_inlined_subroutine) {
		struct form_value file = die_value(die, DW_AT_call_file);
		struct die origin = die_follow(die, DW_AT_abstract_origin);

		scope->call_file = file.kind == VALUE_NUMBER ? (uint32_t)file.number : UINT32_MAX;
		scope->call_line = (uint32_t)die_value(die, DW_AT_call_line).number;
		die = origin.unit ? origin : die;
	}
	union dictionary_value *known =
		DICTIONARY_AT(&info->functions, (uintptr_t)die.unit, die.offset);

	scope->function = known->constant ?: read_function(info, scope->die.unit, die);
	if (!info->pool.damage)
		known->constant = scope->function;
}

/* Adds a place for each function, outermost first. Each but the last gets the site of its call. */
static void add_functions(struct debug_info *info, struct compilation *compilation,
			  uint64_t address, struct place_list *places)
{
	struct dwarf_scope *scope = &compilation->scope;

	while (places->count < MAX_PLACES && (scope = find_inner_scope(info, scope, address))) {
		if (!scope->function)
			describe_scope(info, scope);
		if (places->count) {
			struct source_place *caller = &places->items[places->count - 1];

			caller->line = scope->call_line;
			caller->file = line_table_path(compilation->lines, scope->call_file);
		}
		*PUSH(places) = *scope->function;
	}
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
	add_functions(info, compilation, address, places);
	reverse(places);
	if (!places->count)
		*PUSH(places) = (struct source_place){ 0 };
	line_table_find(compilation->lines, address, &places->items[0]);
	compilation->damaged = info->pool.damage;
	if (compilation->damaged ||
	    (places->count == 1 && !places->items[0].function && !places->items[0].file))
		places->count = 0;
	dwarf_pool_trim(&info->pool);
	return TAKE(info->pool.damage);
}

/* Without its split unit, a skeleton still has the lines. */
static struct error *open_compilation(struct debug_info *info, uint64_t offset)
{
	struct compilation *compilation =
		arena_allocate(&info->pool.arena, 1, sizeof(*compilation));
	struct dwarf_unit *unit = unit_at(info->file, offset);

	table_put(&info->compilations, offset, compilation);
	compilation->lines = line_table_create(die_root(unit), info->bounds);
	compilation->damaged = info->pool.damage;
	TRY(TAKE(info->pool.damage));
	struct error *problem = split_files_find(&info->split_files, unit, &unit);

	compilation->scope.die = die_root(unit);
	return problem;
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
	if (!range)
		return problem;
	if (!table_get(&info->compilations, range->value))
		problem = error_first(problem, open_compilation(info, range->value));
	struct compilation *compilation = table_get(&info->compilations, range->value);

	return error_first(
		problem, compilation->damaged ? NULL : find_in(info, compilation, address, places));
}
