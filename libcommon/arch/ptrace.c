#include "arch/ptrace.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"

bool ptrace_read_state(int32_t tid, struct ptrace_state *state)
{
	*state = (struct ptrace_state){ .syscall.number = -1 };
	return arch_host()->ptrace->read_state(tid, state);
}

bool ptrace_restart_syscall(int32_t tid, const struct finished_syscall *call,
			    enum syscall_restart restart)
{
	return arch_host()->ptrace->restart_syscall(tid, call, restart);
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

bool ptrace_set_result(int32_t tid, int64_t result)
{
	uint64_t words[2 * REGISTER_COUNT];
	size_t size = ptrace_get_register_set(tid, NT_PRSTATUS, words, sizeof(words));

	words[arch_host()->ptrace->result_word] = (uint64_t)result;
	return size && ptrace_put_register_set(tid, NT_PRSTATUS, words, size);
}
