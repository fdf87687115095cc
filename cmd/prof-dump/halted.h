/* Where perf events are denied: has the tracer halt running threads for a moment, and reads them.
 */
#pragma once

#include "prof-dump/dump.h"

/* Gives each thread of `tids` a sample, or a gap if it cannot be halted. */
MUST_CHECK struct error *sample_by_halting(struct dump *dump, const struct id_list *tids);
