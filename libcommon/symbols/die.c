#include "symbols/die.h"

/* Compilers need three at most: from a copy to its origin, to that of LTO, to the class member. */
enum { MAX_REFERENCES = 16 };

static const struct die none;

static struct die die_at(struct dwarf_unit *unit, uint64_t offset)
{
	if (!unit_open(unit))
		return none;
	struct cursor entry = unit->bytes;

	cursor_seek(&entry, offset);
	const struct abbreviation *abbreviation =
		abbreviation_skip_entry(&unit->abbreviations, &entry);

	if (abbreviation && offset >= unit->root_offset)
		return (struct die){ unit, offset, abbreviation->tag };
	dwarf_file_fail(unit->file, SECTION_INFO);
	return none;
}

struct die die_root(struct dwarf_unit *unit)
{
	return unit_open(unit) ? die_at(unit, unit->root_offset) : none;
}

struct form_value die_value(struct die die, uint16_t attribute)
{
	if (!die.unit || !unit_open(die.unit))
		return (struct form_value){ .kind = VALUE_ABSENT };
	return unit_read_value(die.unit, die.offset, attribute);
}

const char *die_text(struct die die, uint16_t attribute, struct arena *arena)
{
	return die.unit ? unit_read_string(die.unit, die_value(die, attribute), arena) : "";
}

/* `offset` is in the whole of .debug_info. */
static struct die die_in_file(struct dwarf_file *file, uint64_t offset)
{
	dwarf_file_list_units(file, offset);
	const struct range *extent = range_map_find(&file->extents, offset);

	if (extent)
		return die_at(unit_at(file, extent->start), offset - extent->start);
	dwarf_file_fail(file, SECTION_INFO);
	return none;
}

struct die die_follow(struct die die, uint16_t attribute)
{
	struct form_value reference = die_value(die, attribute);

	if (reference.kind == VALUE_UNIT_REFERENCE)
		return die_at(die.unit, reference.number);
	if (reference.kind == VALUE_FILE_REFERENCE)
		return die_in_file(die.unit->file, reference.number);
	if (reference.kind == VALUE_SUPPLEMENT_REFERENCE && die.unit->file->supplement)
		return die_in_file(die.unit->file->supplement, reference.number);
	return none;
}

static bool is_function(uint64_t tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static bool is_class(uint64_t tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Maps the offset of each entry to that of its parent, or to 0. */
static void find_parents(struct dwarf_unit *unit)
{
	struct range_map *parents = &unit->parents;
	struct cursor rest = unit->bytes;
	/* For each entry whose children are being read, its index in `parents`, or 0. */
	LIST_OF(size_t) open = { 0 };

	range_map_add(parents, 0, UINT64_MAX, 0);
	cursor_seek(&rest, unit->root_offset);
	do {
		uint64_t offset = cursor_offset(&rest);
		const struct abbreviation *entry =
			abbreviation_skip_entry(&unit->abbreviations, &rest);

		if (!entry && open.count && open.items[--open.count])
			parents->items[open.items[open.count]].end = offset + 1;
		if (!entry || !entry->has_children)
			continue;
		bool is_parent = is_class(entry->tag) || is_function(entry->tag) ||
				 entry->tag == DW_TAG_namespace;

		*PUSH(&open) = is_parent ? parents->count : 0;
		if (is_parent)
			range_map_add(parents, offset + 1, UINT64_MAX, offset);
	} while (open.count && cursor_left(&rest));
	free(open.items);
	range_map_seal(parents);
	if (rest.failed) {
		range_map_deinit(parents);
		dwarf_file_fail(unit->file, SECTION_INFO);
	}
}

struct die die_parent(struct die die)
{
	if (!die.unit || !unit_open(die.unit))
		return none;
	if (!die.unit->parents.count)
		find_parents(die.unit);
	const struct range *range = range_map_find(&die.unit->parents, die.offset);

	return range && range->value ? die_at(die.unit, range->value) : none;
}

struct die_walk die_walk_begin(struct die outer, enum die_relatives relatives)
{
	struct die_walk walk = { outer, relatives, .hidden_below = SIZE_MAX };

	if (!outer.unit || !unit_open(outer.unit))
		return walk;
	walk.rest = outer.unit->bytes;
	cursor_seek(&walk.rest, outer.offset);
	const struct abbreviation *entry =
		abbreviation_skip_entry(&outer.unit->abbreviations, &walk.rest);

	walk.depth = entry && entry->has_children;
	return walk;
}

static bool is_relative(const struct die_walk *walk, const struct abbreviation *entry)
{
	uint64_t code_tag =
		is_function(walk->outer.tag) ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;

	if (walk->relatives == INNER_CODE)
		return entry->has_addresses && entry->tag == code_tag;
	return walk->relatives == CHILDREN || (is_class(entry->tag) && !entry->has_name);
}

static bool may_hold_relatives(const struct die_walk *walk, const struct abbreviation *entry)
{
	if (walk->relatives == INNER_CODE)
		return !is_function(walk->outer.tag) || !is_function(entry->tag);
	return walk->relatives == UNNAMED_CLASSES && entry->tag == DW_TAG_lexical_block;
}

bool die_walk_next(struct die_walk *walk, struct die *die)
{
	struct dwarf_unit *unit = walk->outer.unit;

	while (walk->depth && cursor_left(&walk->rest)) {
		uint64_t offset = cursor_offset(&walk->rest);
		size_t depth = walk->depth;
		const struct abbreviation *entry =
			abbreviation_skip_entry(&unit->abbreviations, &walk->rest);

		walk->depth = entry ? depth + entry->has_children : depth - 1;
		if (!entry || depth > walk->hidden_below)
			continue;
		walk->hidden_below = may_hold_relatives(walk, entry) ? SIZE_MAX : depth;
		if (is_relative(walk, entry)) {
			*die = (struct die){ unit, offset, entry->tag };
			return true;
		}
	}
	if (walk->rest.failed)
		dwarf_file_fail(unit->file, SECTION_INFO);
	return false;
}

/* What an entry says itself comes before what it inherits, and any linkage name before a name. */
struct declaration die_declaration(struct die die, struct arena *arena)
{
	struct declaration declaration = { .name = "" };
	struct die named = none;

	for (unsigned references = 0; die.unit; references++) {
		struct die origin = die_follow(die, DW_AT_abstract_origin);

		if (!declaration.line)
			declaration.line = (uint32_t)die_value(die, DW_AT_decl_line).number;
		if (!*declaration.name)
			declaration.name = die_text(die, DW_AT_linkage_name, arena);
		if (!named.unit && die_has(die, DW_AT_name))
			named = die;
		if (references > MAX_REFERENCES)
			dwarf_file_fail(die.unit->file, SECTION_INFO);
		declaration.first = die;
		die = origin.unit ? origin : die_follow(die, DW_AT_specification);
	}
	declaration.is_linkage_name = *declaration.name;
	if (!declaration.is_linkage_name)
		declaration.name = die_text(named, DW_AT_name, arena);
	return declaration;
}
