/* The signal frame is that of Linux's arch/x86/include/uapi/asm/sigcontext.h. */
#include <dwarf.h>

#include "arch/x86_64/registers.h"
#include "unwind/idiom.h"

enum {
	MAX_PROLOGUE_INSTRUCTIONS = 32,
	MAX_EXIT_INSTRUCTIONS = 8,
	CONTEXT_REGISTERS = 40,
	CONTEXT_SP = CONTEXT_REGISTERS + 15 * 8,
	CONTEXT_FLOAT_POINTER = 224,
	MAX_SIGNAL_FRAME_SIZE = 1024, /* without the floating-point state, which follows it */
};

/* mov $SYS_rt_sigreturn, %rax; syscall */
#define SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
enum { SIGRETURN_MOVE_SIZE = 7 };

#define BEGINS_WITH(code, address, bytes) begins_with(code, address, bytes, sizeof(bytes) - 1)

static bool begins_with(struct code *code, uint64_t address, const char *expected, size_t size)
{
	struct cursor cursor = code_at(code, address);
	const uint8_t *bytes = cursor_bytes(&cursor, size);

	return bytes && memcmp(bytes, expected, size) == 0;
}

static const struct unwind_rule frame_pointer = {
	.cfa = { .kind = RECIPE_VALUE, .base = X86_RBP, .offset = 16 },
	.count = 7,
	.recipes = {
		{ .number = X86_RIP, .kind = RECIPE_SAVED, .base = BASE_CFA, .offset = -8 },
		{ .number = X86_RBP, .kind = RECIPE_SAVED, .base = BASE_CFA, .offset = -16 },
		/* There is no telling whether the function has changed these. */
		{ .number = X86_RBX },
		{ .number = X86_R12 },
		{ .number = X86_R13 },
		{ .number = X86_R14 },
		{ .number = X86_R15 },
	},
};

static const uint8_t context_registers[] = {
	X86_R8,	 X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_RDI,
	X86_RSI, X86_RBP, X86_RBX, X86_RDX, X86_RAX, X86_RCX, X86_RSP, X86_RIP,
};

static bool has_float_state(struct cursor context, uint64_t address)
{
	cursor_seek(&context, CONTEXT_FLOAT_POINTER);
	return cursor_u64(&context) - address - 1 < MAX_SIGNAL_FRAME_SIZE;
}

static bool is_sigreturn(struct code *code, uint64_t address)
{
	return BEGINS_WITH(code, address, SIGRETURN) ||
	       BEGINS_WITH(code, address - SIGRETURN_MOVE_SIZE, SIGRETURN) ||
	       BEGINS_WITH(code, address - (sizeof(SIGRETURN) - 1), SIGRETURN);
}

/* glibc's __start_context begins: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
static bool is_context_start(struct code *code, uint64_t address)
{
	static const char marker[] = "\xf3\x0f\x1e\xfa"; /* endbr64 */

	if (BEGINS_WITH(code, address, marker))
		address += sizeof(marker) - 1;
	return BEGINS_WITH(code, address, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

/* The thread makes the exit system call, and then traps or tries again. */
static bool is_thread_exit(struct code *code, uint64_t address)
{
	for (int i = 0; i < MAX_EXIT_INSTRUCTIONS; i++) {
		struct instruction instruction = instruction_decode(code, address);

		if (instruction.operation == OPERATION_SYSTEM_CALL)
			return BEGINS_WITH(code, instruction.next, "\xf4") ||
			       BEGINS_WITH(code, instruction.next, "\xeb\xf2");
		if (instruction.operation > OPERATION_MOVE)
			return false;
		address = instruction.next;
	}
	return false;
}

/* The expression for *((sp & -block_size) + offset) + 8. */
static void write_block_expression(uint32_t block_size, uint32_t offset, struct buffer *expression)
{
	buffer_add(expression, (const uint8_t[]){ DW_OP_breg7, 0, DW_OP_constu }, 3);
	buffer_add_uleb(expression, block_size);
	buffer_add(expression, (const uint8_t[]){ DW_OP_neg, DW_OP_and, DW_OP_plus_uconst }, 3);
	buffer_add_uleb(expression, offset);
	buffer_add(expression, (const uint8_t[]){ DW_OP_deref, DW_OP_plus_uconst, 8 }, 3);
}

static bool is_in_red_zone(const struct recipe *cfa)
{
	struct cursor code = cursor_over(cfa->expression, cfa->expression_size);

	return cursor_u8(&code) == DW_OP_breg7 && cursor_sleb(&code) < 0;
}

/*
 * OpenSSL's SHA-2 lets its stack pointer slide down an aligned block, and keeps the old one just
 * below it, where no copy reaches. Its prologue also leaves that in a slot of the block:
 * mov %rsp, %rax; ...; and $-SIZE, %rsp; add $ROOM, %rsp; ...; mov %rax, SLOT(%rsp)
 */
static bool replace_cfa(struct code *code, uint64_t start, const struct recipe *cfa,
			struct buffer *expression)
{
	uint32_t block_size = 0;
	uint32_t room = 0;

	if (!is_in_red_zone(cfa) || !BEGINS_WITH(code, start, "\x48\x89\xe0"))
		return false;
	for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS; i++) {
		struct instruction instruction = instruction_decode(code, start);
		uint32_t offset = (uint32_t)instruction.offset;
		struct cursor bytes = code_at(code, start);

		if (cursor_fixed(&bytes, 3) == 0xe48148) {
			block_size = -cursor_u32(&bytes);
		} else if (block_size && instruction.target == X86_RSP) {
			if (instruction.operation == OPERATION_MOVE)
				room += offset;
			if (instruction.operation == OPERATION_STORE &&
			    instruction.source == X86_RAX) {
				write_block_expression(block_size, room + offset, expression);
				return room && room < block_size;
			}
		}
		start = instruction.next;
	}
	return false;
}

const struct idioms x86_64_idioms = {
	.frame_pointer = &frame_pointer,
	.context_offset = 0,
	.context_registers_offset = CONTEXT_REGISTERS,
	.context_registers = { context_registers, COUNT_OF(context_registers) },
	.context_sp_offset = CONTEXT_SP,
	.has_float_state = has_float_state,
	.is_sigreturn = is_sigreturn,
	.is_context_start = is_context_start,
	.is_thread_exit = is_thread_exit,
	.replace_cfa = replace_cfa,
};
