/* A bare .eh_frame or .debug_frame: its entries, their rows, and the expressions in those. */
#include "unwind/cfi_row.h"
#include "unwind/expression.h"

enum { MAX_ENTRIES = 16, SP = 0x7000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct arch *arch = size / 2 % 2 ? &arch_aarch64 : &arch_x86_64;
	struct cfi_section section = { cursor_over(bytes, size), 0x2000, size % 2 };
	struct stack_memory stack = { .first = { SP, bytes, size } };
	struct registers registers = registers_from_sp_and_pc(SP, 0x1000);
	uint64_t offset = 0;
	uint64_t result = 0;

	registers_set(&registers, REGISTER_FP, SP + 16);
	expression_evaluate(arch, section.bytes, &registers, &stack, NULL, &result);
	for (int i = 0; i < MAX_ENTRIES && cfi_skip_entry(&section, &offset); i++) {
		struct fde fde;
		struct unwind_rule rule;
		struct registers caller;
		struct range extent;

		if (cfi_read_fde(&section, offset, &fde) && fde.size &&
		    cfi_row_rule(arch, &fde, fde.start + fde.size / 2, &rule, &extent))
			rule_apply(arch, &rule, &registers, &stack, &caller);
	}
	return 0;
}
