/*
 * The name of a C++ function, rebuilt from its entry and spelled as its symbol would be demangled.
 * So it has one name whether it was inlined or not.
 */
#pragma once

#include "symbols/die.h"

/* The caller frees it. Returns NULL if the name is past the limits. */
char *cxx_function_name(struct die function);
