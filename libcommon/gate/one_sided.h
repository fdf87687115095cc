/* Finds the calls that only one side makes, from a function that both sides have. */
#pragma once

#include "gate/series.h"

/* Says for each node whether it is entered by such a call. The caller frees the array. */
bool *find_one_sided_calls(const struct series_table *table);
