/* Runs an FDE's instructions, and reduces the row that they give to a rule. */
#pragma once

#include "elf/ranges.h"
#include "unwind/cfi_entry.h"
#include "unwind/rule.h"

/*
 * `address` must be one that the FDE describes. The rule's expressions point into the FDE's
 * instructions, and `extent` is set to the addresses for which it holds. Returns false if the
 * instructions are damaged or make no sense on this machine.
 */
bool cfi_row_rule(const struct arch *arch, const struct fde *fde, uint64_t address,
		  struct unwind_rule *rule, struct range *extent);
