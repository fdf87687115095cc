#include "prof-record/sources/syscalls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/memory.h"

/* The kernel's own codes for "again" and "again, or EINTR after a handler". No header has them. */
enum { ERESTARTNOINTR = 513, ERESTARTNOHAND = 514 };

const char *syscall_name(int64_t number)
{
	static const char *const names[] = {
#include "syscall_names.inc"
	};

	return number >= 0 && (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}

bool syscall_is_returning(const struct user_regs_struct *registers)
{
	return (int64_t)registers->orig_rax >= 0;
}

bool syscall_arrange_restart(struct user_regs_struct *registers)
{
	/* close() has done its work even when it fails. */
	if (!syscall_is_returning(registers) || registers->orig_rax == SYS_close ||
	    (int64_t)registers->rax != -EINTR)
		return false;
	registers->rax = (uint64_t)-ERESTARTNOHAND;
	return true;
}

bool syscall_find_short_read(const struct user_regs_struct *registers, struct short_read *found)
{
	if (registers->orig_rax == SYS_getrandom)
		*found = (struct short_read){ -1, registers->rsi };
	else if (registers->orig_rax == SYS_read)
		*found = (struct short_read){ (int)registers->rdi, registers->rdx };
	else
		return false;
	return (int64_t)registers->rax > 0 && registers->rax < found->size;
}

void syscall_arrange_repeat(struct user_regs_struct *registers)
{
	registers->rax = (uint64_t)-ERESTARTNOINTR;
}

uint64_t thread_pointer(const struct user_regs_struct *registers)
{
	return registers->fs_base;
}
