/*
 * Names for the functions that their linkage names do not tell apart. g++ gives none to a function
 * that is local to its file, so every lambda would be just operator(). In Rust's legacy mangling
 * all closures of a function are {{closure}}.
 */
#pragma once

#include "symbols/die.h"

/*
 * A demangled name, which the caller frees, or NULL if that of the declaration will do. `unit` is
 * the one that has the function's code.
 */
char *source_name_make(struct dwarf_unit *unit, const struct declaration *declaration);
