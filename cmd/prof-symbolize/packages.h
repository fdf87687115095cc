/* Which Debian or Ubuntu package has the debug file of a binary. A zeroed set is empty. */
#pragma once

#include "base/dictionary.h"

struct packages {
	struct dictionary by_path; /* names; NULL until one is found */
	size_t unfound;
	struct arena arena;
};

void packages_deinit(struct packages *packages);

/* Name all the binaries first: one search then serves them all. */
void packages_want(struct packages *packages, const char *path);
void packages_search(struct packages *packages);

/* The package to install, or NULL if no package owns the binary. */
const char *packages_debug_package(const struct packages *packages, const char *path);
