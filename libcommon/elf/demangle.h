/* C++ and Rust names as they are written in the source. */
#pragma once

enum {
	DEMANGLE_MAX_INPUT = 16384,
	DEMANGLE_MAX_OUTPUT = 65535,
};

/*
 * Returns the demangled name, which the caller frees, or NULL if `name` is not mangled or is past
 * the limits. Versions and the suffixes of copies are dropped, and @plt is kept. Needs up to 4 MB
 * of stack.
 */
char *demangle(const char *name);
