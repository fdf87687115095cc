#include "symbols/source_name.h"

#include <stdlib.h>

#include "elf/demangle.h"
#include "symbols/cxx_name.h"

#define MANGLED_CLOSURE "$u7b$$u7b$closure$u7d$$u7d$17h"
#define CLOSURE "::{{closure}}"

void source_names_deinit(struct source_names *names)
{
	dictionary_deinit(&names->by_die);
	arena_deinit(&names->arena);
}

/* Sets `language` to a DW_LANG_, or to 0 for a unit that dwz has made. */
static struct error *read_language(struct dwarf_unit *unit, uint64_t *language)
{
	SCOPED(die) root = { 0 };
	struct form_value value;

	TRY(die_open_root(unit, &root));
	TRY(die_read(&root, DW_AT_language, &value));
	*language = value.number;
	return NULL;
}

static bool is_cxx(uint64_t language)
{
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b, CXX_23 = 0x3a }; /* newer than libdwarf's list */

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CXX_17 || language == CXX_20 || language == CXX_23;
}

/* An external function without a linkage name has the linkage of C, and no other name. */
static struct error *name_local_function(struct source_names *names, struct dwarf_unit *unit,
					 struct die_place function, char **name)
{
	SCOPED(die) die = { 0 };
	struct form_value external;
	uint64_t language;
	uint64_t parent;

	TRY(read_language(function.unit, &language));
	if (!language)
		TRY(read_language(unit, &language));
	if (!is_cxx(language))
		return NULL;
	TRY(unit_find_parent(function.unit, function.offset, &parent));
	TRY(die_open(function.unit, function.offset, &die));
	TRY(die_read(&die, DW_AT_external, &external));
	if (!function.unit->abbreviations.has_types || (external.kind != VALUE_ABSENT && !parent))
		return NULL;
	return cxx_function_name(names->declarations, function, name);
}

/* Cuts CLOSURE off the end of `path`, if it is there. */
static bool cut_closure(char *path)
{
	size_t length = strlen(path);

	if (length < strlen(CLOSURE) || strcmp(path + length - strlen(CLOSURE), CLOSURE) != 0)
		return false;
	path[length - strlen(CLOSURE)] = '\0';
	return true;
}

/* The entry of a closure is called {closure#1} or the like, and so are the namespaces around it. */
static struct error *name_rust_closure(const struct declaration *declaration, char **name)
{
	AUTO_FREE char *path = demangle(declaration->name);
	AUTO_FREE char *closures = text_copy("");
	SCOPED(arena) arena = { 0 };
	struct die_place place = declaration->first;

	while (path && place.offset && cut_closure(path)) {
		SCOPED(die) die = { 0 };
		AUTO_FREE char *inner = TAKE(closures);
		struct form_value value;
		const char *own;

		TRY(die_open(place.unit, place.offset, &die));
		TRY(die_read(&die, DW_AT_name, &value));
		TRY(unit_read_string(place.unit, value, &arena, &own));
		if (own[0] != '{')
			return NULL;
		closures = text_format("::%.*s%s", (int)strcspn(own, "<"), own, inner);
		TRY(unit_find_parent(place.unit, place.offset, &place.offset));
	}
	if (*closures)
		*name = text_format("%s%s", path, closures);
	return NULL;
}

struct error *source_names_find(struct source_names *names, struct dwarf_unit *unit,
				const struct declaration *declaration, const char **name)
{
	const struct die_place *first = &declaration->first;
	AUTO_FREE char *made = NULL;

	*name = NULL;
	if (!declaration->name ||
	    (declaration->is_linkage_name && !strstr(declaration->name, MANGLED_CLOSURE)))
		return NULL;
	union dictionary_value *known =
		DICTIONARY_AT(&names->by_die, (uintptr_t)first->unit, first->offset);

	if (!known->constant) {
		known->constant = "";
		TRY(declaration->is_linkage_name ? name_rust_closure(declaration, &made) :
						   name_local_function(names, unit, *first, &made));
		if (made)
			known->constant = arena_text(&names->arena, made);
	}
	if (*(const char *)known->constant)
		*name = known->constant;
	return NULL;
}
