/* What the files of hooks share. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define EXPORT __attribute__((visibility("default")))

#define FIND_NEXT(name) (next.name = dlsym(RTLD_NEXT, #name))

/* Finds the functions that the hooks hide, once. It calls the other two, for their files. */
void hooks_start(void);
void process_hooks_start(void);
void allocator_hooks_start(const void *allocator); /* any code of its module */

/* Whether `code` is of the library whose malloc() the program would call without this one. */
bool is_in_allocator(const void *code);
