#include <elf.h>
#include <errno.h>

#include "arch/x86_64/x86_64.h"
#include "base/memory.h"

/* The selector of 64-bit user code, and the one that Xen's paravirtual guests use. */
enum { CODE_SEGMENT_64 = 0x33, CODE_SEGMENT_XEN_64 = 0xe033 };

/* The kernel's own codes for "again" and "again, or EINTR after a handler". No header has them. */
enum { ERESTARTNOINTR = 513, ERESTARTNOHAND = 514 };

/* NT_PRSTATUS is a struct user_regs_struct. These are the places of its words. */
enum { WORD_RAX = 10, WORD_ORIG_RAX = 15, WORD_CS = 17, WORD_FS_BASE = 21, WORD_COUNT = 27 };

static const uint8_t word_registers[] = {
	X86_R15, X86_R14,	X86_R13, X86_R12,	X86_RBP,       X86_RBX, X86_R11,
	X86_R10, X86_R9,	X86_R8,	 X86_RAX,	X86_RCX,       X86_RDX, X86_RSI,
	X86_RDI, REGISTER_NONE, X86_RIP, REGISTER_NONE, REGISTER_NONE, X86_RSP,
};

static const uint8_t argument_registers[SYSCALL_ARGUMENT_COUNT] = { X86_RDI, X86_RSI, X86_RDX,
								    X86_R10, X86_R8,  X86_R9 };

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
		state->syscall.arguments[i] = registers->values[argument_registers[i]];
}

/* The kernel's own codes for a call that is to go on lie from ERESTARTSYS to ERESTART_RESTARTBLOCK.
 */
static bool was_interrupted(const struct ptrace_state *state, const uint32_t code[2])
{
	int64_t result = state->syscall.result;

	(void)code;
	return state->syscall.number >= 0 &&
	       (result == -EINTR || (result <= -512 && result >= -516));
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
static bool restart_syscall(int32_t tid, const struct finished_syscall *call,
			    enum syscall_restart restart)
{
	uint64_t words[WORD_COUNT];

	if (ptrace_get_register_set(tid, NT_PRSTATUS, words, sizeof(words)) != sizeof(words) ||
	    (int64_t)words[WORD_ORIG_RAX] != call->number)
		return false;
	words[WORD_RAX] = (uint64_t)(restart == RESTART_ALWAYS ? -ERESTARTNOINTR : -ERESTARTNOHAND);
	return ptrace_put_register_set(tid, NT_PRSTATUS, words, sizeof(words));
}

const struct ptrace_operations x86_64_ptrace = { WORD_COUNT, parse_state,     was_interrupted,
						 read_state, restart_syscall, WORD_RAX };
