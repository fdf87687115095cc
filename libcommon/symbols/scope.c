#include "symbols/scope.h"

static struct error *add_scope(struct range_collector *collector, struct dwarf_unit *unit,
			       uint64_t offset, size_t index)
{
	SCOPED(die) die = { 0 };

	TRY(die_open(unit, offset, &die));
	return collect_die_ranges(collector, &die, index);
}

static struct error *read_inner_scopes(struct dwarf_scope *outer, struct dwarf_unit *unit,
				       struct code_bounds bounds, struct arena *arena)
{
	SCOPED(range_map) ranges = { 0 };
	struct range_collector collector = { .map = &ranges, .bounds = bounds };
	SCOPED(offset_list) list = { 0 };

	TRY(unit_list_relatives(unit, outer->die_offset, INNER_CODE, &list));
	outer->inner = arena_allocate(arena, list.count, sizeof(*outer->inner));
	for (size_t i = 0; i < list.count; i++) {
		outer->inner[i].die_offset = list.items[i];
		TRY(add_scope(&collector, unit, list.items[i], i));
	}
	range_map_seal(&ranges);
	outer->inner_ranges.count = ranges.count;
	outer->inner_ranges.items =
		arena_copy(arena, ranges.items, ranges.count * sizeof(struct range));
	return NULL;
}

struct error *scope_find_inner(struct dwarf_scope *outer, struct dwarf_unit *unit,
			       struct code_bounds bounds, uint64_t address, struct arena *arena,
			       struct dwarf_scope **inner)
{
	if (!outer->inner)
		TRY(read_inner_scopes(outer, unit, bounds, arena));
	const struct range *range = range_map_find(&outer->inner_ranges, address);

	*inner = range ? &outer->inner[range->value] : NULL;
	return NULL;
}
