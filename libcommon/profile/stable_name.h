/* Function names without what changes from one build to the next, so that two can be compared. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct stable_names;

struct stable_names *stable_names_create(void);
void stable_names_destroy(struct stable_names *names);
DEFINE_AUTO(stable_names);

/*
 * Gives `name` without compiler suffixes, hashes and line numbers; "libfoo.so+0x1a20" becomes
 * "[libfoo.so]". The result is never empty, and lasts as long as `names`.
 */
const char *stable_name(struct stable_names *names, const char *name);

/* Whether a stable name stands for code that has no name, or is a marker. */
static inline bool stable_name_is_placeholder(const char *name)
{
	return name[0] == '[';
}
