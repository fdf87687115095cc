/* Which Debian or Ubuntu package has the debug file of a binary. */
#pragma once

#include "base/arena.h"

/* Sets each of `packages`, which start as NULL, if a package owns the binary at that of `paths`. */
void packages_find(const char *const *paths, size_t count, struct arena *arena,
		   const char **packages);
