/* What the sources know of this architecture's system calls, and of threads stopped in them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* Static text; NULL if the number is no call's that was known when this was built. */
const char *syscall_name(int64_t number);

/*
 * If the thread is about to see EINTR, changes the registers so that it makes the call again,
 * unless a signal handler runs first. Returns whether it did.
 */
bool syscall_arrange_restart(struct user_regs_struct *registers);

/* Whether the thread is on its way out of a system call. */
bool syscall_is_returning(const struct user_regs_struct *registers);

/* A read(2) or getrandom(2) that is about to return some bytes, but fewer than it was asked for. */
struct short_read {
	int descriptor; /* -1 for getrandom() */
	uint64_t size;	/* that was asked for */
};

bool syscall_find_short_read(const struct user_regs_struct *registers, struct short_read *found);

/* Changes the registers so that the thread makes the call again, even after a signal handler. */
void syscall_arrange_repeat(struct user_regs_struct *registers);

/* The address of the thread's own variables, which a C library puts just above its stack. */
uint64_t thread_pointer(const struct user_regs_struct *registers);
