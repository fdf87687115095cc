/*
 * Time in the handlers of interrupts. How much of it falls on a program depends on its neighbours
 * and on the phase of the kernel's tick, so it can differ tenfold between two runs of one build.
 */
#pragma once

#include "gate/series.h"

/* Adds to `changes` how much of each function's change is such time. The total is left alone. */
void find_interrupts(const struct series_table *table, double (*changes)[METRICS]);
