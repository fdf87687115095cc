/* Through which callers a function's change came. */
#pragma once

#include "prof-diff/result.h"
#include "prof-diff/tally.h"

/* Sets the callers of `change`, in memory from `arena`. */
void trace_call_path(const struct tally *tally, struct arena *arena, struct change *change);
