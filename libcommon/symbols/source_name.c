#include "symbols/source_name.h"

#include "elf/demangle.h"
#include "symbols/cxx_name.h"

#define MANGLED_CLOSURE "$u7b$$u7b$closure$u7d$$u7d$17h"
#define CLOSURE "::{{closure}}"

static bool is_cxx(uint64_t language)
{
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b, CXX_23 = 0x3a }; /* newer than libdwarf's list */

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CXX_17 || language == CXX_20 || language == CXX_23;
}

static char *name_local_function(struct dwarf_unit *unit, struct die function)
{
	/* A unit that dwz has made has no language. */
	uint64_t language = die_value(die_root(function.unit), DW_AT_language).number ?:
				    die_value(die_root(unit), DW_AT_language).number;

	if (!is_cxx(language) || !unit_open(function.unit) ||
	    !abbreviation_table_has_types(&function.unit->abbreviations))
		return NULL;
	/* An external function without a linkage name has the linkage of C, and no other name. */
	if (die_has(function, DW_AT_external) && !die_parent(function).unit)
		return NULL;
	return cxx_function_name(function);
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
static char *name_rust_closure(const struct declaration *declaration)
{
	AUTO_FREE char *path = demangle(declaration->name);
	SCOPED(arena) arena = { 0 };
	const char *closures = "";

	for (struct die die = declaration->first; path && die.unit && cut_closure(path);
	     die = die_parent(die)) {
		const char *own = die_text(die, DW_AT_name, &arena);

		if (own[0] != '{')
			return NULL;
		closures = arena_format(&arena, "::%.*s%s", (int)strcspn(own, "<"), own, closures);
	}
	return *closures ? text_format("%s%s", path, closures) : NULL;
}

char *source_name_make(struct dwarf_unit *unit, const struct declaration *declaration)
{
	if (declaration->is_linkage_name)
		return strstr(declaration->name, MANGLED_CLOSURE) ? name_rust_closure(declaration) :
								    NULL;
	return *declaration->name ? name_local_function(unit, declaration->first) : NULL;
}
