/* Times as people write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Reads the forms that prof-pull(1) lists. A time with no zone is local. `now` and `result` are
 * nanoseconds since the epoch, and the result lies in the years 1970 to 2105.
 */
MUST_CHECK struct error *date_parse(const char *text, int64_t now, int64_t *result);
