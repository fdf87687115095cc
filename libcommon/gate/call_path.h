/* Through which callers a function's change came. */
#pragma once

#include "gate/result.h"
#include "gate/series.h"

/* Sets the callers of `change`, in memory from `arena`. */
void trace_call_path(const struct series_table *table, struct arena *arena, struct change *change);
