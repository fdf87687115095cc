#include "arch/ptrace.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"

bool ptrace_read_state(int32_t tid, struct ptrace_state *state)
{
	*state = (struct ptrace_state){ .syscall.number = -1 };
	bool was_read = arch_host()->ptrace->read_state(tid, state);

	state->syscall.pc = registers_pc(&state->registers);
	return was_read;
}

bool ptrace_restart_syscall(int32_t tid, const struct finished_syscall *call)
{
	return arch_host()->ptrace->restart_syscall(tid, call);
}

size_t ptrace_get_register_set(int32_t tid, unsigned type, void *set, size_t size)
{
	struct iovec place = { set, size };

	return ptrace(PTRACE_GETREGSET, tid, (uintptr_t)type, &place) == 0 ? place.iov_len : 0;
}

bool ptrace_put_register_set(int32_t tid, unsigned type, const void *set, size_t size)
{
	struct iovec place = { (void *)set, size };

	return ptrace(PTRACE_SETREGSET, tid, (uintptr_t)type, &place) == 0;
}

static bool place_at_syscall(int32_t tid, const struct finished_syscall *call, bool is_after)
{
	const struct ptrace_operations *layout = arch_host()->ptrace;
	uint64_t words[2 * REGISTER_COUNT];
	size_t size = ptrace_get_register_set(tid, NT_PRSTATUS, words, sizeof(words));

	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		words[layout->argument_words[i]] = call->arguments[i];
	words[layout->number_word] = (uint64_t)call->number;
	words[layout->pc_word] = call->pc - (is_after ? 0 : layout->syscall_size);
	if (is_after)
		words[layout->result_word] = (uint64_t)call->result;
	return size && ptrace_put_register_set(tid, NT_PRSTATUS, words, size);
}

bool ptrace_begin_syscall(int32_t tid, const struct finished_syscall *call)
{
	return place_at_syscall(tid, call, false);
}

bool ptrace_end_syscall(int32_t tid, const struct finished_syscall *call)
{
	return place_at_syscall(tid, call, true);
}
