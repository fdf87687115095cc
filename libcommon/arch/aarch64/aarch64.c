/* The numbers and conventions are those of Arm's AAPCS64 and AADWARF64. */
#include "arch/aarch64/aarch64.h"

#include <elf.h>

#define X AARCH64_X

const uint8_t aarch64_register_order[AARCH64_REGISTER_COUNT] = {
	X(0),  X(1),  X(2),  X(3),  X(4),  X(5),  X(6),	 X(7),	X(8),  X(9),	    X(10),
	X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19), X(20),	    X(21),
	X(22), X(23), X(24), X(25), X(26), X(27), X(28), X(29), X(30), REGISTER_SP, REGISTER_PC,
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.machine = EM_AARCH64,
	.register_count = AARCH64_REGISTER_COUNT,
	/* x19 to x28, and the frame pointer. */
	.preserved_registers = UINT64_C(0x3ff) << X(19) | 1 << REGISTER_FP,
	.dwarf_registers = { aarch64_register_order, AARCH64_REGISTER_COUNT },
	.perf_registers = { aarch64_register_order, AARCH64_REGISTER_COUNT },
	.argument_register = X(0),
	.result_register = X(0),
	.call_push_size = 0,
	.red_zone = 0,
	/* Linux maps nothing above 48 bits unless a program asks for such an address. */
	.code_address_mask = (UINT64_C(1) << 48) - 1,
	.decode = aarch64_decode,
	.instruction_alignment = AARCH64_INSTRUCTION_SIZE,
	.max_call_size = AARCH64_INSTRUCTION_SIZE,
	.syscall_names = aarch64_syscall_names,
	.syscall_count = AARCH64_SYSCALL_COUNT,
	.ptrace = &aarch64_ptrace,
};
