/* CPython's own allocator, which serves small objects without malloc(). */
#pragma once

#include <stdbool.h>

/* Hooks it, if that has not been done. Returns false while the program has one that is starting. */
bool python_try_hooks(void);

/* Whether `python` is taking itself apart. What it held just before is the heap at its end. */
bool python_has_ended(void);
