/* Function names without what changes from one build to the next, so that two can be compared. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Appends `name` without compiler suffixes, hashes and line numbers; "libfoo.so+0x1a20" becomes
 * "[libfoo.so]". The result is never empty.
 */
void stable_name_add(struct buffer *text, const char *name);

/* Whether a stable name stands for code that has no name, or is a marker. */
static inline bool stable_name_is_placeholder(const char *name)
{
	return name[0] == '[';
}
