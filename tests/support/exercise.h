/* What the fuzz targets of all input formats do. */
#pragma once

#include <stddef.h>

#include "base/inputs.h"

/*
 * Reads `bytes` as the commands would. Aborts if input that was accepted changes its totals when
 * it is sorted, added up, or written as a stream and read again.
 */
void exercise_input(const void *bytes, size_t size, enum input_format format);
