/* CPython's own allocator, which serves small objects without malloc(). */
#pragma once

#include <stdbool.h>

/* Hooks it, if that has not been done. Returns false while the program has one that is starting. */
__attribute__((visibility("hidden"))) bool python_try_hooks(void);
