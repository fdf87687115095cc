/* Reads an input through prof-symbolize, in a process of its own, as a pipeline would. */
#pragma once

#include <errno.h>

#include "base/dictionary.h"
#include "base/inputs.h"
#include "stream/event.h"

/* The code of an error that is prof-symbolize's own, and no fault of the input. */
enum { SYMBOLIZER_FAILED = ECHILD };

/*
 * Whether the input, a regular file, has addresses in binaries and no name for any of them. It is
 * read only as far as the first name. If it needs names, `segments` gets the clock_origin of each
 * of its segments as a key.
 */
MUST_CHECK struct error *input_needs_symbols(const struct inputs *input, struct table *segments,
					     bool *needs);

/*
 * `input` has one path. The reader yields EVENT_DONE only if prof-symbolize has ended well. It then
 * prints each warning about a module that is not yet in `warned`, and adds it there.
 */
MUST_CHECK struct error *symbolized_input_open(const struct inputs *input,
					       struct dictionary *warned, struct reader **result);
