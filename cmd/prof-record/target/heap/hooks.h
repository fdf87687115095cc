/* What the hooks of C and those of C++ share. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define EXPORT __attribute__((visibility("default")))

/* Finds the functions that the hooks hide, once. */
void hooks_start(void);

/* Whether `code` is of the library whose malloc() the program would call without this one. */
bool is_in_allocator(const void *code);
