/* The names of C++ types as g++ writes them in DWARF, and as the demangler does. */
#pragma once

#include <stddef.h>

/* The mangled form of a builtin type, such as "m" for "long unsigned int"; or NULL. */
const char *cxx_builtin_code(const char *name);

/* A copy of `name`, which the caller frees, with builtin types as the demangler spells them. */
char *cxx_respell(const char *name);

/* The length of `name` without the template arguments that end it, and their number. */
size_t cxx_template_name_length(const char *name, size_t *argument_count);
