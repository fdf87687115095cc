/* Which Debian or Ubuntu package has the debug file of a binary. */
#pragma once

#include "base/arena.h"

/* Sets packages[i] to the debug package for paths[i]. It is left alone if no package owns that. */
void packages_find(const char *const *paths, size_t count, struct arena *arena,
		   const char **packages);
