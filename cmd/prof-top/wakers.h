/* What the time is that has no waker. */
#pragma once

#include "profile/profile.h"

/*
 * The kernel reports only the wakings that happen while a recorded thread runs. For the others,
 * returns what the stack's state and system call tell: "timer", "disk I/O" and the like.
 */
const char *explain_missing_waker(const struct stack *stack);
