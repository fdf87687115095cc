/* CPython's own allocator, which serves small objects without malloc(). */
#pragma once

#include <stdbool.h>

/* Hooks Python's allocators once. Returns false while the interpreter is still starting. */
bool python_try_hooks(void);

/* Whether `python` is taking itself apart. What it held just before is the heap at its end. */
bool python_has_ended(void);
