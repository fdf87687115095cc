#include "unwind/cfi_row.h"

#include <dwarf.h>

#include "check.h"

enum { RBP = 6, RSP = 7, RETURN_COLUMN = 16, START = 0x1000, SIZE = 0x100, REFUSED = -1 };

/* In LEB128, a number whose low 32 bits are RBP's. */
#define HUGE_RBP 0x80 | RBP, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01

#define CFA_OFFSET(...) \
	cfa_offset((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* At the end of a function that has these instructions. */
static int32_t cfa_offset(const uint8_t *instructions, size_t size)
{
	static const uint8_t initial[] = { DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RETURN_COLUMN,
					   1 };
	const struct fde fde = { .start = START,
				 .size = SIZE,
				 .code_alignment = 1,
				 .data_alignment = -8,
				 .return_column = RETURN_COLUMN,
				 .initial_instructions = cursor_over(initial, sizeof(initial)),
				 .instructions = cursor_over(instructions, size) };
	struct unwind_rule rule;
	struct range extent;

	return cfi_row_rule(&arch_x86_64, &fde, START + SIZE - 1, &rule, &extent) ?
		       rule.cfa.offset :
		       REFUSED;
}

/* Their last bytes are no instructions, so they would be refused if they were not skipped. */
TEST(operands_are_not_taken_for_instructions)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_advance_loc1, 0x3f, DW_CFA_def_cfa_offset, 0x3f), 0x3f);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_offset | RBP, 0x3f, DW_CFA_GNU_args_size, 0x3f), 8);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_expression, RBP, 1, DW_OP_lit15, DW_CFA_def_cfa, RBP, 24),
		    24);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_offset_extended_sf, RBP, 0x3f, DW_CFA_register, RBP, 32), 8);
}

TEST(a_register_beyond_the_table_is_refused)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_expression, HUGE_RBP, 1, DW_OP_lit0), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_val_expression, HUGE_RBP, 1, DW_OP_lit0), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_offset_extended, HUGE_RBP, 2), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_val_offset_sf, HUGE_RBP, 2), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_undefined, HUGE_RBP), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_register, RBP, HUGE_RBP), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_def_cfa, HUGE_RBP, 16), REFUSED);
}

TEST(the_frame_address_is_remembered_with_the_registers)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_def_cfa_offset, 32, DW_CFA_remember_state,
			       DW_CFA_def_cfa_offset, 16, DW_CFA_restore_state),
		    32);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_restore_state), REFUSED);
}

TEST(a_register_for_the_frame_address_ends_an_expression)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_def_cfa_offset, 32, DW_CFA_def_cfa_expression, 1, DW_OP_lit0,
			       DW_CFA_def_cfa_register, RSP),
		    32);
}

TEST(instructions_for_later_addresses_are_not_run)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_advance_loc2, 0xff, 0, DW_CFA_def_cfa_offset, 16), 16);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_advance_loc2, 0, 1, DW_CFA_def_cfa_offset, 16), 8);
}

TEST(unknown_and_unfinished_instructions_are_refused)
{
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_lo_user), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_def_cfa, RBP), REFUSED);
	CHECK_EQUAL(CFA_OFFSET(DW_CFA_expression, RBP, 2, DW_OP_lit0), REFUSED);
}
