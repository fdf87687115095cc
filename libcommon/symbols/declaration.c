#include "symbols/declaration.h"

/* Compilers need three at most: from a copy to its origin, to that of LTO, to the class member. */
enum { MAX_REFERENCES = 16 };

static const struct declaration unknown;

void declarations_deinit(struct declarations *declarations)
{
	dictionary_deinit(&declarations->by_die);
	arena_deinit(&declarations->arena);
}

/* Lays what the entry says itself over what `declaration` has inherited. */
static struct error *read_own_attributes(struct arena *arena, const struct die *die,
					 struct declaration *declaration)
{
	const char *name;
	struct form_value value;

	TRY(die_read(die, DW_AT_decl_line, &value));
	if (value.kind == VALUE_NUMBER)
		declaration->line = (uint32_t)value.number;
	TRY(die_read_either(die, DW_AT_linkage_name, DW_AT_MIPS_linkage_name, &value));
	if (value.kind != VALUE_ABSENT)
		declaration->is_linkage_name = true;
	else if (!declaration->is_linkage_name)
		TRY(die_read(die, DW_AT_name, &value));
	TRY(unit_read_string(die->unit, value, arena, &name));
	if (*name)
		declaration->name = name;
	return NULL;
}

static struct error *read_declaration(struct declarations *declarations, const struct die *die,
				      unsigned depth, const struct declaration **result);

static struct error *inherit(struct declarations *declarations, const struct die *die,
			     unsigned depth, const struct declaration **result)
{
	SCOPED(die) origin = { 0 };
	struct form_value reference;
	struct die_place place;

	TRY(die_read_either(die, DW_AT_abstract_origin, DW_AT_specification, &reference));
	TRY(die_follow(die, reference, &place));
	*result = &unknown;
	if (!place.unit)
		return NULL;
	union dictionary_value *known =
		DICTIONARY_AT(&declarations->by_die, (uintptr_t)place.unit, place.offset);

	*result = known->constant;
	if (*result)
		return NULL;
	if (depth == MAX_REFERENCES)
		return dwarf_file_damaged(place.unit->file, SECTION_INFO);
	TRY(die_open(place.unit, place.offset, &origin));
	TRY(read_declaration(declarations, &origin, depth + 1, result));
	known->constant = *result;
	return NULL;
}

static struct error *read_declaration(struct declarations *declarations, const struct die *die,
				      unsigned depth, const struct declaration **result)
{
	TRY(inherit(declarations, die, depth, result));
	if (die->tag == DW_TAG_inlined_subroutine && *result != &unknown)
		return NULL;
	struct declaration *own = arena_copy(&declarations->arena, *result, sizeof(*own));

	if (!own->first.unit)
		own->first = (struct die_place){ die->unit, die->offset };
	*result = own;
	return read_own_attributes(&declarations->arena, die, own);
}

struct error *declarations_find(struct declarations *declarations, const struct die *die,
				const struct declaration **declaration)
{
	return read_declaration(declarations, die, 0, declaration);
}
