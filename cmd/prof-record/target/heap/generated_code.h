/*
 * Remembers where the program has made memory executable. The recorder reads the mappings only now
 * and then, so it must do that before such code goes, or the stacks through it would be cut.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

void generated_code_add(const void *start, size_t length);

/* It may also be true near such code, and where that has been. */
bool generated_code_may_overlap(const void *start, size_t length);

#pragma GCC visibility pop
