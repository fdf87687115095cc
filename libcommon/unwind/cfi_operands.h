/*
 * Checks call frame instructions before libdwarf runs them. Its release 20210528 checks only the
 * low 32 bits of a register's number, and then writes to the column that all 64 give.
 */
#pragma once

#include "base/cursor.h"

/* Whether each instruction is known and whole, and names no register from `column_count` on. */
bool cfi_operands_are_sound(struct cursor instructions, unsigned column_count);
