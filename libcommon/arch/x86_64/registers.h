/* Our numbers for the general registers of x86-64. */
#pragma once

#include "arch/registers.h"

enum {
	X86_RIP = REGISTER_PC,
	X86_RSP = REGISTER_SP,
	X86_RBP = REGISTER_FP,
	X86_RAX = REGISTER_FIRST_OTHER,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_REGISTER_COUNT,
};
