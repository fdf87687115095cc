/* The kernel's tracepoints. */
#pragma once

#include <stdint.h>

#include "host/tape.h"

/*
 * Sets the id of the tracepoint "GROUP:NAME" and, unless `field` is NULL, the offset of that field
 * in its records. Where tracefs is not mounted, it uses a mount that no other process sees.
 */
MUST_CHECK struct error *tracefs_find(struct tape *tape, const char *name, const char *field,
				      uint64_t *id, size_t *offset);
