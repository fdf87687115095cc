/* Our numbers for the general registers of AArch64. */
#pragma once

#include "arch/registers.h"

/* The number of x0 to x30. */
#define AARCH64_X(n) \
	((n) == 29 ? REGISTER_FP : (n) == 30 ? REGISTER_LINK : REGISTER_FIRST_OTHER + (n))

enum { AARCH64_REGISTER_COUNT = AARCH64_X(28) + 1 };
