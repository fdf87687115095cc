/* Go's stacks need readers, and whether there are any is settled before the recording begins. */
#pragma once

#include "prof-record/host/targets.h"

/* Whether a target is a Go program, or `command` may start one, as `taskset 1 ./app` does. */
bool targets_include_go(const struct targets *targets, char **command);
