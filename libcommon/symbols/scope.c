#include "symbols/scope.h"

#include <stdlib.h>

enum { MAX_NESTING = 256 };

struct search {
	uint16_t wanted_tag;
	enum scope_search reach;
	uint64_t last_offset;
	struct range_map ranges;
	struct range_collector collector;
	struct {
		struct scope *items;
		size_t count;
		size_t capacity;
	} found;
};

static void search_deinit(struct search *search)
{
	range_map_deinit(&search->ranges);
	free(search->found.items);
}

static bool leads_further(const struct search *search, uint16_t tag)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_with_stmt:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_interface_type:
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
		return search->reach == SEARCHED_EVERYWHERE;
	default:
		return false;
	}
}

static struct error *consider(struct search *search, const struct entry *entry)
{
	size_t ranges_before = search->ranges.count;

	TRY(collect_entry_ranges(&search->collector, entry, search->found.count));
	if (search->ranges.count > ranges_before)
		*PUSH(&search->found) = (struct scope){ .entry_offset = entry->offset };
	return NULL;
}

static struct error *search_below(struct search *search, const struct entry *parent, unsigned depth)
{
	SCOPED(entry) entry = { 0 };

	TRY(entry_first_child(parent, &entry));
	while (entry.handle) {
		/* A damaged link to a sibling could lead round in a circle. */
		if (entry.offset <= search->last_offset || depth > MAX_NESTING)
			return dwarf_file_damaged(entry.unit->file, SECTION_INFO);
		search->last_offset = entry.offset;
		if (entry.tag == search->wanted_tag)
			TRY(consider(search, &entry));
		if (leads_further(search, entry.tag))
			TRY(search_below(search, &entry, depth + 1));
		TRY(entry_to_sibling(&entry));
	}
	return NULL;
}

static struct error *search_further(struct scope *scope, struct unit *unit,
				    struct code_bounds bounds, struct arena *arena)
{
	SCOPED(search) search = {
		.wanted_tag = scope->entry_offset ? DW_TAG_inlined_subroutine : DW_TAG_subprogram,
		.reach = scope->search + 1,
		.collector = { .map = &search.ranges, .bounds = bounds },
	};
	SCOPED(entry) entry = { 0 };

	TRY(scope->entry_offset ? entry_open(unit, scope->entry_offset, &entry) :
				  entry_open_root(unit, &entry));
	TRY(search_below(&search, &entry, 0));
	range_map_seal(&search.ranges);
	scope->search = search.reach;
	scope->inner_ranges.count = search.ranges.count;
	scope->inner_ranges.items =
		arena_copy(arena, search.ranges.items, search.ranges.count * sizeof(struct range));
	scope->inner = arena_copy(arena, search.found.items, search.found.count * sizeof(*scope));
	return NULL;
}

/* Most of a C++ unit is types, and few functions are defined in one: lambdas and their like. */
struct error *scope_find_inner(struct scope *outer, struct unit *unit, struct code_bounds bounds,
			       uint64_t address, struct arena *arena, struct scope **inner)
{
	enum scope_search limit = outer->entry_offset ? SEARCHED_USUAL_PLACES : SEARCHED_EVERYWHERE;
	const struct range *range = range_map_find(&outer->inner_ranges, address);

	while (!range && outer->search < limit) {
		TRY(search_further(outer, unit, bounds, arena));
		range = range_map_find(&outer->inner_ranges, address);
	}
	*inner = range ? &outer->inner[range->value] : NULL;
	return NULL;
}
