/*
 * The loaded modules' symbol tables and GOTs. Changing them puts a hook in the place of a function
 * where exporting the hook would not do. Nothing here allocates.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct segment {
	uintptr_t start;
	size_t size;
};

static inline bool segment_holds(struct segment segment, const void *address)
{
	return (uintptr_t)address - segment.start < segment.size;
}

/* The segment that holds `code`; an empty one if none does. */
struct segment module_segment(const void *code);

/* The function that the module which holds `code` exports under that name, or NULL. */
void *module_export(const void *code, const char *name);

/* Makes the symbol of the function `hidden` name the hook, for every later lookup, lazy or not. */
void module_redirect_export(const char *name, const void *hidden, const void *hook);

/* Does the same for the references to it that are bound already, in all modules. */
void module_redirect_imports(const void *hidden, const void *hook);
