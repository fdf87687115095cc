/* Tests every function, and lays the blame for each change on the deepest one that shows it. */
#pragma once

#include "gate/result.h"

/* Sets the total and the changes. Both sides must have runs, and no run may be empty. */
void compare_sides(struct gate_result *result);
