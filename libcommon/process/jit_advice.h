/* What a user can do about generated code that has no name or no caller, by who generates it. */
#pragma once

#include <stdbool.h>

struct process;

/* Each returns a static clause, or NULL if nothing is known that has not been done already. */
const char *jit_advise_on_names(const struct process *process);
const char *jit_advise_on_callers(const struct process *process);
