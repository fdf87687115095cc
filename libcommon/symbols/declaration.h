/* A function's name and first line, which DWARF spreads over entries that refer to each other. */
#pragma once

#include "base/dictionary.h"
#include "symbols/die.h"

struct declaration {
	const char *name; /* as linked where that is known, so perhaps mangled; or NULL */
	bool is_linkage_name;
	uint32_t line;
	struct die_place first; /* the entry that the others refer to */
};

/* Reads each declaration once. A zeroed set is empty. */
struct declarations {
	struct dictionary by_die;
	struct arena arena;
};

void declarations_deinit(struct declarations *declarations);

/* The declaration of a function or of an inlined call, valid as long as the set. */
MUST_CHECK struct error *declarations_find(struct declarations *declarations, const struct die *die,
					   const struct declaration **declaration);
