/* The registers of a thread of this host that is in a ptrace stop. arch_host() must not be NULL. */
#pragma once

#include "arch/registers.h"

enum { SYSCALL_ARGUMENT_COUNT = 6 };

/* A system call that has its result, though the thread has not seen that yet. */
struct finished_syscall {
	int64_t number; /* SYS_, or negative if the thread was not in one */
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
	int64_t result; /* an error is negated */
};

struct ptrace_state {
	struct registers registers; /* if these are foreign, the rest is not known */
	/* The address of the thread's variables, which a C library puts just above its stack. */
	uint64_t thread_pointer;
	struct finished_syscall syscall;
};

enum syscall_restart {
	RESTART_UNLESS_HANDLED, /* if a signal handler runs first, the call fails with EINTR */
	RESTART_ALWAYS,
};

/* Returns false if the thread is gone or not stopped. */
bool ptrace_read_state(int32_t tid, struct ptrace_state *state);

/* Makes the thread drop the result of `call`, which must be its own, and make the call again. */
bool ptrace_restart_syscall(int32_t tid, const struct finished_syscall *call,
			    enum syscall_restart restart);

/* Changes the result of the call that the thread has finished. */
bool ptrace_set_result(int32_t tid, int64_t result);

struct ptrace_operations {
	/* These three work on any host, for the NT_PRSTATUS of a core file. */
	size_t word_count;
	void (*parse_state)(const uint64_t *words, struct ptrace_state *state);
	/* Whether a signal has broken `syscall` off. `code` is the 4 bytes on each side of the pc.
	 */
	bool (*was_interrupted)(const struct ptrace_state *state, const uint32_t code[2]);

	/* The rest of this file is for the folders of the processors. */
	bool (*read_state)(int32_t tid, struct ptrace_state *state);
	bool (*restart_syscall)(int32_t tid, const struct finished_syscall *call,
				enum syscall_restart restart);
	size_t result_word; /* of NT_PRSTATUS */
};

/* PTRACE_GETREGSET for the NT_ `type`. Returns how many bytes the kernel filled, or 0. */
size_t ptrace_get_register_set(int32_t tid, unsigned type, void *set, size_t size);
bool ptrace_put_register_set(int32_t tid, unsigned type, const void *set, size_t size);
