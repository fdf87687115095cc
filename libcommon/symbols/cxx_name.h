/*
 * The name of a C++ function, rebuilt from its entry and spelled as its symbol would be demangled.
 * So it has one name whether it was inlined or not.
 */
#pragma once

#include "symbols/declaration.h"

/* Sets `name`, which the caller frees, or leaves it NULL if the name is past the limits. */
MUST_CHECK struct error *cxx_function_name(struct declarations *declarations,
					   struct die_place function, char **name);
