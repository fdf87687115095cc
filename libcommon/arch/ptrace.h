/* The registers of a thread of this host that is in a ptrace stop. arch_host() must not be NULL. */
#pragma once

#include "arch/registers.h"

enum { SYSCALL_ARGUMENT_COUNT = 6 };

/* The kernel's own codes for a call that a signal has interrupted. No header has them. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

/* A system call that has its result, though the thread has not seen that yet. */
struct finished_syscall {
	int64_t number; /* SYS_, or negative if the thread was not in one */
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
	int64_t result; /* an error is negated */
	uint64_t pc;	/* just after its instruction */
};

struct ptrace_state {
	struct registers registers; /* if these are foreign, the rest is not known */
	/* The address of the thread's variables, which a C library puts just above its stack. */
	uint64_t thread_pointer;
	struct finished_syscall syscall;
};

/* Returns false if the thread is gone or not stopped. */
bool ptrace_read_state(int32_t tid, struct ptrace_state *state);

/* Has the thread make its `call` again. If a signal handler runs first, the result stands. */
bool ptrace_restart_syscall(int32_t tid, const struct finished_syscall *call);

/* These put the thread just before `call`, and just after it with its result. */
bool ptrace_begin_syscall(int32_t tid, const struct finished_syscall *call);
bool ptrace_end_syscall(int32_t tid, const struct finished_syscall *call);

struct ptrace_operations {
	/* These three work on any host, for the NT_PRSTATUS of a core file. */
	size_t word_count;
	void (*parse_state)(const uint64_t *words, struct ptrace_state *state);
	/* Whether a signal has interrupted `syscall`. `code` is 4 bytes on each side of the pc. */
	bool (*was_interrupted)(const struct ptrace_state *state, const uint32_t code[2]);

	/* The rest of this file is for the folders of the processors. */
	bool (*read_state)(int32_t tid, struct ptrace_state *state);
	bool (*restart_syscall)(int32_t tid, const struct finished_syscall *call);
	uint8_t syscall_size;			   /* of the instruction */
	uint8_t pc_word, number_word, result_word; /* places in NT_PRSTATUS */
	uint8_t argument_words[SYSCALL_ARGUMENT_COUNT];
};

/* PTRACE_GETREGSET for the NT_ `type`. Returns how many bytes the kernel filled, or 0. */
size_t ptrace_get_register_set(int32_t tid, unsigned type, void *set, size_t size);
bool ptrace_put_register_set(int32_t tid, unsigned type, const void *set, size_t size);
