/* Rules for Go's functions, from the table that its own runtime walks stacks by. */
#pragma once

#include "elf/go_table.h"
#include "unwind/rule.h"

/* `address` is within `function`. Returns false if the table has no frame size for it. */
bool go_rule(const struct arch *arch, const struct go_table *table,
	     const struct go_function *function, uint64_t address, struct unwind_rule *rule);
