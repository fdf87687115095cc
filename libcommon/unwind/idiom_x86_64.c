#include "unwind/idiom.h"

#include <dwarf.h>
#include <ucontext.h>

#include "arch/x86_64/registers.h"
#include "unwind/instruction.h"

enum {
	MAX_ENTRY_INSTRUCTIONS = 32,
	MAX_EXIT_INSTRUCTIONS = 8,
	MAX_ALIGNMENT = 16,
	SWITCH_SEARCH_SIZE = 64,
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

const struct unwind_rule *idiom_frame_pointer(void)
{
	static const struct unwind_rule rule = {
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

	return &rule;
}

/* When a handler has returned, the stack pointer is at the ucontext_t that the kernel saved. */
static void make_signal_rule(struct unwind_rule *rule)
{
	static const uint8_t context_indexes[] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	*rule = (struct unwind_rule){ .kind = RULE_SIGNAL };
	for (unsigned column = 0; column < COUNT_OF(context_indexes); column++) {
		unsigned number = arch_x86_64.dwarf_registers.numbers[column];
		size_t offset = offsetof(ucontext_t, uc_mcontext.gregs) +
				context_indexes[column] * sizeof(greg_t);
		struct recipe recipe = recipe_saved(X86_RSP, (int32_t)offset);

		if (number == X86_RSP)
			rule->cfa = recipe;
		else
			rule_add(rule, number, recipe);
	}
}

/* glibc's __start_context begins: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
static bool is_context_start(struct code *code, uint64_t address)
{
	static const char marker[] = "\xf3\x0f\x1e\xfa"; /* endbr64 */

	if (BEGINS_WITH(code, address, marker))
		address += sizeof(marker) - 1;
	return BEGINS_WITH(code, address, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

/* A goroutine returns into the middle of runtime.goexit: nop; call; nop; int3 */
static bool is_goroutine_exit(struct code *code, uint64_t address)
{
	return BEGINS_WITH(code, address - 1, "\x90\xe8") &&
	       BEGINS_WITH(code, address + 5, "\x90\xcc");
}

bool idiom_trampoline(struct code *code, uint64_t address, struct unwind_rule *rule)
{
	if (BEGINS_WITH(code, address, SIGRETURN) ||
	    BEGINS_WITH(code, address - SIGRETURN_MOVE_SIZE, SIGRETURN)) {
		make_signal_rule(rule);
		return true;
	}
	*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	return is_context_start(code, address) || is_goroutine_exit(code, address);
}

/* Whether it calls what comes right after it, as musl's _start does _start_c. */
static bool calls_successor(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_CALL && instruction->source == OPERAND_OTHER &&
	       instruction->offset >= 0 && instruction->offset < MAX_ALIGNMENT;
}

/*
 * An entry point is a straight run that realigns the stack and never returns. That tells it from
 * the ordinary function that some linkers give as the entry of a library.
 */
static bool is_in_entry(struct code *code, uint64_t address)
{
	uint64_t place = code->elf->entry;
	bool realigns = false;

	for (int i = 0; i < MAX_ENTRY_INSTRUCTIONS && address >= code->elf->entry; i++) {
		struct instruction instruction = instruction_decode(code, place);

		if (instruction.operation == OPERATION_BRANCH ||
		    instruction.operation == OPERATION_RETURN)
			return false;
		realigns |=
			instruction.operation == OPERATION_MOVE && instruction.target == X86_RSP;
		place = instruction.next;
		if (!instruction_falls_through(&instruction) || calls_successor(&instruction))
			return realigns && address < place;
	}
	return false;
}

/* What clone() does in the new thread once its function is done: it exits, then traps or retries.
 */
static bool ends_thread(struct code *code, uint64_t address)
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

bool idiom_is_root(struct code *code, uint64_t address, bool in_call)
{
	return is_in_entry(code, address - in_call) || (in_call && ends_thread(code, address));
}

static bool replaces_stack_pointer(const struct instruction *instruction)
{
	if (instruction->target != X86_RSP)
		return false;
	return instruction->operation == OPERATION_LOAD ||
	       (instruction->operation == OPERATION_MOVE && instruction->source != X86_RSP &&
		instruction->source != X86_RBP && instruction->source != OPERAND_OTHER);
}

/* Decoding from anywhere falls into step within a few instructions. */
bool idiom_switches_stacks(struct code *code, uint64_t address)
{
	bool has_switched = false;
	uint64_t place = address - SWITCH_SEARCH_SIZE;

	while (address - place - 1 < SWITCH_SEARCH_SIZE) {
		struct instruction instruction = instruction_decode(code, place);

		has_switched = instruction_falls_through(&instruction) &&
			       (has_switched || replaces_stack_pointer(&instruction));
		place = instruction.next;
	}
	return has_switched && place == address;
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

/* It begins: mov %rsp, %rax; ...; and $-SIZE, %rsp; add $ROOM, %rsp; ...; mov %rax, SLOT(%rsp) */
bool idiom_sliding_frame(struct code *code, uint64_t start, struct buffer *expression)
{
	uint32_t block_size = 0;
	uint32_t room = 0;

	if (!BEGINS_WITH(code, start, "\x48\x89\xe0"))
		return false;
	for (int i = 0; i < MAX_ENTRY_INSTRUCTIONS; i++) {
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

/* Whether `context` describes an alternate stack that holds both itself and `sp`. */
static bool is_alternate_context(struct cursor context, uint64_t address, uint64_t sp,
				 uint64_t *interrupted_sp)
{
	context = cursor_slice(&context, offsetof(ucontext_t, uc_sigmask));
	cursor_seek(&context, offsetof(ucontext_t, uc_link));
	if (cursor_u64(&context) != 0)
		return false;
	uint64_t base = cursor_u64(&context);

	cursor_seek(&context, offsetof(ucontext_t, uc_stack.ss_size));
	uint64_t size = cursor_u64(&context);

	cursor_seek(&context, offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]));
	*interrupted_sp = cursor_u64(&context);
	cursor_seek(&context, offsetof(ucontext_t, uc_mcontext.fpregs));
	uint64_t saved_state = cursor_u64(&context);

	return base && sp - base < size && address - base < size &&
	       *interrupted_sp - base >= size && saved_state - address - 1 < MAX_SIGNAL_FRAME_SIZE;
}

uint64_t idiom_interrupted_stack(const struct arch *arch, const struct stack_copy *copy,
				 uint64_t sp)
{
	if (arch != &arch_x86_64)
		return 0;
	uint64_t first = (sp + MAX_ALIGNMENT - 1) / MAX_ALIGNMENT * MAX_ALIGNMENT;
	uint64_t interrupted_sp = 0;

	for (uint64_t address = first; address - copy->address < copy->size;
	     address += MAX_ALIGNMENT)
		if (is_alternate_context(stack_copy_at(copy, address), address, sp,
					 &interrupted_sp))
			return interrupted_sp;
	return 0;
}
