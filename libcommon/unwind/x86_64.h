/* How x86-64 numbers its registers and calls its functions, from the System V psABI. */
#pragma once

#include <elf.h>

#ifndef __x86_64__
#error "profpipe records on x86-64 only"
#endif

/* DWARF register numbers. Every architecture names the last four. */
enum {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP,

	REGISTER_FP = X86_RBP,
	REGISTER_SP = X86_RSP,
	REGISTER_PC = X86_RIP,
	REGISTER_COUNT,
};

enum {
	NATIVE_MACHINE = EM_X86_64,
	/* The registers that a call leaves as they were, a bit for each. */
	REGISTERS_PRESERVED = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 |
			      1 << X86_R14 | 1 << X86_R15,
	/* How many bytes below the stack pointer a function may use. */
	STACK_RED_ZONE = 128,
};
