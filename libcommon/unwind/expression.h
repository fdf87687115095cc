/* The DWARF expressions that call frame information may hold (DWARF 5, sections 2.5 and 6.4.2). */
#pragma once

#include "arch/arch.h"
#include "unwind/stack.h"

/*
 * Runs `code`, with `initial` already pushed unless it is NULL. Returns false if the code is
 * malformed, runs too long, or needs a register or memory that is not known.
 */
bool expression_evaluate(const struct arch *arch, struct cursor code,
			 const struct registers *registers, struct stack_memory *stack,
			 const uint64_t *initial, uint64_t *result);
