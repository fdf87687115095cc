/* The three formats in which code objects map instructions to lines. */
#pragma once

#include "base/cursor.h"

/*
 * The line of the instruction `offset` bytes into a code object of Python 3.`minor`, whose
 * co_linetable (co_lnotab in 3.9) is `table`. 0 if it has none.
 */
uint32_t python_line_at(struct cursor table, unsigned minor, uint32_t first_line, uint64_t offset);
