/*
 * Time that only changed its name. When a function is inlined, split off or renamed, calls vanish
 * and appear under some caller, while that caller's own time and those calls together stay the
 * same.
 */
#pragma once

#include "gate/series.h"

/* Adds to `moved`, for each function, how much of its change is such time. */
void find_moves(const struct series_table *table, double (*moved)[METRICS]);
