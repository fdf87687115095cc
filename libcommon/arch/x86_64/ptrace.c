#include <elf.h>
#include <errno.h>

#include "arch/x86_64/x86_64.h"
#include "base/error.h"

/* The selector of 64-bit user code, and the one that Xen's paravirtual guests use. */
enum { CODE_SEGMENT_64 = 0x33, CODE_SEGMENT_XEN_64 = 0xe033 };

/* NT_PRSTATUS is a struct user_regs_struct. These are the places of its words. */
enum { WORD_R10 = 7, WORD_R9, WORD_R8, WORD_RAX, WORD_RCX, WORD_RDX, WORD_RSI, WORD_RDI };
enum { WORD_ORIG_RAX = 15, WORD_RIP, WORD_CS, WORD_FS_BASE = 21, WORD_COUNT = 27 };

static const uint8_t word_registers[] = {
	X86_R15, X86_R14,	X86_R13, X86_R12,	X86_RBP,       X86_RBX, X86_R11,
	X86_R10, X86_R9,	X86_R8,	 X86_RAX,	X86_RCX,       X86_RDX, X86_RSI,
	X86_RDI, REGISTER_NONE, X86_RIP, REGISTER_NONE, REGISTER_NONE, X86_RSP,
};

static void parse_state(const uint64_t *words, struct ptrace_state *state)
{
	struct registers *registers = &state->registers;

	for (size_t i = 0; i < COUNT_OF(word_registers); i++)
		if (word_registers[i] != REGISTER_NONE)
			registers_set(registers, word_registers[i], words[i]);
	registers->foreign =
		words[WORD_CS] != CODE_SEGMENT_64 && words[WORD_CS] != CODE_SEGMENT_XEN_64;
	if (registers->foreign)
		return;
	state->thread_pointer = words[WORD_FS_BASE];
	state->syscall.number = (int64_t)words[WORD_ORIG_RAX];
	state->syscall.result = (int64_t)words[WORD_RAX];
	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		state->syscall.arguments[i] = words[x86_64_ptrace.argument_words[i]];
}

static bool was_interrupted(const struct ptrace_state *state, UNUSED const uint32_t code[2])
{
	int64_t result = state->syscall.result;

	return state->syscall.number >= 0 &&
	       (result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK));
}

static bool read_state(int32_t tid, struct ptrace_state *state)
{
	uint64_t words[WORD_COUNT] = { 0 };
	size_t size = ptrace_get_register_set(tid, NT_PRSTATUS, words, sizeof(words));

	/* A 32-bit thread fills a smaller set, which is laid out differently. */
	if (size == sizeof(words))
		parse_state(words, state);
	else
		state->registers.foreign = size != 0;
	return size != 0;
}

/* After the stop, the kernel restarts the call if its result asks for that. */
static bool restart_syscall(int32_t tid, const struct finished_syscall *call)
{
	struct finished_syscall interrupted = *call;

	interrupted.result = -ERESTARTNOHAND;
	return ptrace_end_syscall(tid, &interrupted);
}

const struct ptrace_operations x86_64_ptrace = {
	.word_count = WORD_COUNT,
	.parse_state = parse_state,
	.was_interrupted = was_interrupted,
	.read_state = read_state,
	.restart_syscall = restart_syscall,
	.syscall_size = 2,
	.pc_word = WORD_RIP,
	.number_word = WORD_RAX,
	.result_word = WORD_RAX,
	.argument_words = { WORD_RDI, WORD_RSI, WORD_RDX, WORD_R10, WORD_R8, WORD_R9 },
};
