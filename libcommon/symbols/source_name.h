/*
 * Names for the functions that their linkage names do not tell apart. g++ gives none to a function
 * that is local to its file, so every lambda would be just operator(). In Rust's legacy mangling
 * all closures of a function are {{closure}}.
 */
#pragma once

#include "symbols/declaration.h"

/* Set `declarations`, and zero the rest. */
struct source_names {
	struct declarations *declarations;
	struct dictionary by_die; /* "" where the declaration's name will do */
	struct arena arena;
};

void source_names_deinit(struct source_names *names);

/*
 * Sets `name` to a demangled name that lasts as long as `names`, or to NULL if that of the
 * declaration will do. `unit` is the one that has the function's code.
 */
MUST_CHECK struct error *source_names_find(struct source_names *names, struct dwarf_unit *unit,
					   const struct declaration *declaration,
					   const char **name);
