/* The encodings are in DWARF 5, section 7.24. */
#include "unwind/cfi_operands.h"

#include <dwarf.h>

/* An instruction with either of these bits has its first operand in the other six. */
enum { PRIMARY_OPCODE = 0xc0 };

/* Each operand is a register, an unsigned or signed LEB128, a block, or as many bytes as its digit.
 */
static const char *const OPERANDS[UINT8_MAX + 1] = {
	[DW_CFA_advance_loc] = "",
	[DW_CFA_offset] = "u",
	[DW_CFA_restore] = "",
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "8",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "ru",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rr",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "ru",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "u",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rs",
	[DW_CFA_def_cfa_sf] = "rs",
	[DW_CFA_def_cfa_offset_sf] = "s",
	[DW_CFA_val_offset] = "ru",
	[DW_CFA_val_offset_sf] = "rs",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_window_save] = "", /* on aarch64, DW_CFA_AARCH64_negate_ra_state */
	[DW_CFA_GNU_args_size] = "u",
};

static void skip_operand(struct cursor *instructions, char kind, unsigned column_count)
{
	switch (kind) {
	case 'r':
		if (cursor_uleb(instructions) >= column_count)
			cursor_fail(instructions);
		break;
	case 'u':
		cursor_uleb(instructions);
		break;
	case 's':
		cursor_sleb(instructions);
		break;
	case 'b':
		cursor_bytes(instructions, cursor_uleb(instructions));
		break;
	default:
		cursor_bytes(instructions, (uint64_t)(kind - '0'));
	}
}

bool cfi_operands_are_sound(struct cursor instructions, unsigned column_count)
{
	while (cursor_left(&instructions)) {
		uint8_t byte = cursor_u8(&instructions);
		const char *operands =
			OPERANDS[byte & PRIMARY_OPCODE ? byte & PRIMARY_OPCODE : byte];

		if (!operands)
			return false;
		for (; *operands; operands++)
			skip_operand(&instructions, *operands, column_count);
	}
	return !instructions.failed;
}
