/* The lines that open a callgrind file, as far as the one that names its columns. */
#pragma once

#include "columns.h"

/* The columns are the weight if it says more than the count, the count, and the threads'. */
void add_header(struct buffer *text, const struct profile *profile, const struct columns *columns);
