/* The numbers and conventions are those of the System V psABI and of Linux's asm/perf_regs.h. */
#include "arch/x86_64/x86_64.h"

#include <elf.h>

#include "base/memory.h"

static const uint8_t dwarf_registers[] = {
	X86_RAX, X86_RDX, X86_RCX, X86_RBX, X86_RSI, X86_RDI, X86_RBP, X86_RSP, X86_R8,
	X86_R9,	 X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_RIP,
};

/* The gap holds the flags and the segment registers. */
static const uint8_t perf_registers[] = {
	X86_RAX,       X86_RBX,	      X86_RCX,	     X86_RDX,	    X86_RSI,	   X86_RDI,
	X86_RBP,       X86_RSP,	      X86_RIP,	     REGISTER_NONE, REGISTER_NONE, REGISTER_NONE,
	REGISTER_NONE, REGISTER_NONE, REGISTER_NONE, REGISTER_NONE, X86_R8,	   X86_R9,
	X86_R10,       X86_R11,	      X86_R12,	     X86_R13,	    X86_R14,	   X86_R15,
};

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machine = EM_X86_64,
	.register_count = X86_REGISTER_COUNT,
	.preserved_registers = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 |
			       1 << X86_R14 | 1 << X86_R15,
	.dwarf_registers = { dwarf_registers, COUNT_OF(dwarf_registers) },
	.perf_registers = { perf_registers, COUNT_OF(perf_registers) },
	.argument_register = X86_RDI,
	.result_register = X86_RAX,
	.call_push_size = 8,
	.red_zone = 128,
	.code_address_mask = UINT64_MAX,
	.decode = x86_64_decode,
	.instruction_alignment = 1,
	.max_call_size = 7,
	.syscall_names = x86_64_syscall_names,
	.syscall_count = X86_64_SYSCALL_COUNT,
	.ptrace = &x86_64_ptrace,
};
