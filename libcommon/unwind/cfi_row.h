/* Has libdwarf run an FDE's instructions, and reduces the row that they give to a rule. */
#pragma once

#include "unwind/cfi_entry.h"
#include "unwind/rule.h"

/*
 * `address` must be one that the FDE describes. The rule's expressions point into the FDE's
 * instructions. It holds from `row_start` on. Returns false if the instructions are damaged or make
 * no sense on this machine.
 */
bool cfi_row_rule(const struct arch *arch, const struct fde *fde, uint64_t address,
		  struct unwind_rule *rule, uint64_t *row_start);
