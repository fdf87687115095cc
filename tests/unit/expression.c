#include "unwind/expression.h"

#include <dwarf.h>

#include "check.h"

enum { SP = 0x7000, REFUSED = -99 };

#define RESULT(pc, ...) \
	result(pc, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static int64_t result(uint64_t pc, const uint8_t *code, size_t size)
{
	static const uint64_t words[] = { 11, 0x1234 };
	struct stack_memory stack = { .first = { SP, (const uint8_t *)words, sizeof(words) } };
	struct registers registers = registers_from_sp_and_pc(SP, pc);
	uint64_t value = 0;

	return expression_evaluate(&arch_x86_64, cursor_over(code, size), &registers, &stack, NULL,
				   &value) ?
		       (int64_t)value :
		       REFUSED;
}

/* An entry has pushed a word from its eleventh byte on. */
TEST(the_expression_of_the_plt)
{
	for (uint64_t pc = 0x1020; pc < 0x1030; pc++)
		CHECK_EQUAL(RESULT(pc, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
				   DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus),
			    pc < 0x102b ? SP + 8 : SP + 16);
}

TEST(memory_is_read_from_the_copy_alone)
{
	CHECK_EQUAL(RESULT(0, DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 8), 0x123c);
	CHECK_EQUAL(RESULT(0, DW_OP_breg7, 8, DW_OP_deref_size, 1), 0x34);
	CHECK_EQUAL(RESULT(0, DW_OP_breg7, 9, DW_OP_deref), REFUSED);
}

TEST(operands_keep_their_order)
{
	CHECK_EQUAL(RESULT(0, DW_OP_lit2, DW_OP_lit9, DW_OP_minus), -7);
	CHECK_EQUAL(RESULT(0, DW_OP_lit2, DW_OP_lit9, DW_OP_swap, DW_OP_div), 4);
	CHECK_EQUAL(
		RESULT(0, DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_drop, DW_OP_minus),
		6);
	CHECK_EQUAL(RESULT(0, DW_OP_const1s, 0xf0, DW_OP_lit2, DW_OP_shra), -4);
	CHECK_EQUAL(RESULT(0, DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg), 5);
}

TEST(faults_are_refused)
{
	CHECK_EQUAL(RESULT(0, DW_OP_breg6, 0), REFUSED);
	CHECK_EQUAL(RESULT(0, DW_OP_lit1, DW_OP_plus), REFUSED);
	CHECK_EQUAL(RESULT(0, DW_OP_lit1, DW_OP_lit0, DW_OP_div), REFUSED);
	CHECK_EQUAL(RESULT(0, DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), REFUSED);
}
