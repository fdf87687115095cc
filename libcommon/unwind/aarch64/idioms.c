/* The signal frame is that of Linux's arch/arm64/include/uapi/asm/{ucontext,sigcontext}.h. */
#include "arch/aarch64/aarch64.h"
#include "unwind/idiom.h"

#define X AARCH64_X

enum {
	STEP = AARCH64_INSTRUCTION_SIZE,
	SIGINFO_SIZE = 128,
	CONTEXT_REGISTERS = 184,
	CONTEXT_SP = CONTEXT_REGISTERS + 31 * 8,
	CONTEXT_FIRST_RECORD = 464,
	FPSIMD_RECORD_MAGIC = 0x46508001,
	PLT_HEADER_INSTRUCTIONS = 5,
	PLT_STACK_SIZE = 16,
};

#define MOV_X8_RT_SIGRETURN UINT32_C(0xd2801168)
#define MOV_X8_EXIT UINT32_C(0xd2800ba8)
#define MOV_X0_X19 UINT32_C(0xaa1303e0)
#define CBNZ_X0 UINT32_C(0xb5000000)
#define CBNZ_DISTANCE UINT32_C(0x00ffffe0)
#define BTI_C UINT32_C(0xd503245f)
#define PUSH_X16_X30 UINT32_C(0xa9bf7bf0)
#define BR_X17 UINT32_C(0xd61f0220)

static const struct unwind_rule frame_pointer = {
	.cfa = { .kind = RECIPE_VALUE, .base = REGISTER_FP, .offset = 16 },
	.count = 12,
	.recipes = {
		{ .number = REGISTER_PC, .kind = RECIPE_SAVED, .base = BASE_CFA, .offset = -8 },
		{ .number = REGISTER_FP, .kind = RECIPE_SAVED, .base = BASE_CFA, .offset = -16 },
		/* There is no telling whether the function has changed these. */
		{ .number = X(19) }, { .number = X(20) }, { .number = X(21) }, { .number = X(22) },
		{ .number = X(23) }, { .number = X(24) }, { .number = X(25) }, { .number = X(26) },
		{ .number = X(27) }, { .number = X(28) },
	},
};

static uint32_t word_at(struct code *code, uint64_t address)
{
	struct cursor bytes = code_at(code, address);

	return cursor_u32(&bytes);
}

static bool has_float_state(struct cursor context, uint64_t address UNUSED)
{
	cursor_seek(&context, CONTEXT_FIRST_RECORD);
	return cursor_u32(&context) == FPSIMD_RECORD_MAGIC;
}

static bool makes_syscall(struct code *code, uint64_t address, uint32_t sets_number)
{
	return word_at(code, address) == sets_number &&
	       word_at(code, address + STEP) == AARCH64_SVC_0;
}

static bool is_sigreturn(struct code *code, uint64_t address)
{
	for (int done = 0; done <= 2; done++, address -= STEP)
		if (makes_syscall(code, address, MOV_X8_RT_SIGRETURN))
			return true;
	return false;
}

/* glibc's __startcontext begins: mov x0, x19; cbnz x0, ... */
static bool is_context_start(struct code *code, uint64_t address)
{
	if (instruction_follows_call(code, address))
		return false;
	if (word_at(code, address) == BTI_C)
		address += STEP;
	return word_at(code, address) == MOV_X0_X19 &&
	       (word_at(code, address + STEP) & ~CBNZ_DISTANCE) == CBNZ_X0;
}

static bool is_thread_exit(struct code *code, uint64_t address)
{
	return instruction_decode(code, address - STEP).is_indirect &&
	       makes_syscall(code, address, MOV_X8_EXIT);
}

/*
 * Linkers write no call frame information for the PLT. A stub is a few instructions that end in
 * `br x17`. The header of the table, which leads to the dynamic linker, first pushes two words.
 */
static bool stub_rule(struct code *code, uint64_t address, struct unwind_rule *rule)
{
	uint64_t end = address;

	for (int left = PLT_HEADER_INSTRUCTIONS; word_at(code, end) != BR_X17; left--, end += STEP)
		if (!left || instruction_decode(code, end).operation >= OPERATION_SYSTEM_CALL)
			return false;
	/* Just before the jump, x16 gets the address of the stub's entry in the GOT. */
	if (instruction_decode(code, end - STEP).target != X(16))
		return false;
	uint64_t push = end - (uint64_t)(PLT_HEADER_INSTRUCTIONS - 1) * STEP;
	bool has_pushed = address > push && word_at(code, push) == PUSH_X16_X30;

	*rule = (struct unwind_rule){ .cfa = recipe_value(REGISTER_SP,
							  has_pushed ? PLT_STACK_SIZE : 0) };
	rule_add(rule, REGISTER_PC, recipe_value(REGISTER_LINK, 0));
	return true;
}

const struct idioms aarch64_idioms = {
	.frame_pointer = &frame_pointer,
	.context_offset = SIGINFO_SIZE,
	.context_registers_offset = CONTEXT_REGISTERS,
	.context_registers = { aarch64_register_order, AARCH64_REGISTER_COUNT },
	.context_sp_offset = CONTEXT_SP,
	.has_float_state = has_float_state,
	.is_sigreturn = is_sigreturn,
	.is_context_start = is_context_start,
	.is_thread_exit = is_thread_exit,
	.stub_rule = stub_rule,
};
