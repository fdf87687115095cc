/*
 * Rust's legacy mangling, which is still its default. libiberty decodes only the escapes of ASCII
 * characters, and gives up on the rest of a path component at the first other one.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Appends the path without its hash. Returns false, with `text` as it was, for any other name. */
bool rust_legacy_demangle(const char *name, struct buffer *text);
