#include "prof-record/sources/syscalls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/memory.h"

/* The kernel's own code for "again, or EINTR after a handler". No header exports it. */
enum { ERESTARTNOHAND = 514 };

const char *syscall_name(int64_t number)
{
	static const char *const names[] = {
#include "syscall_names.inc"
	};

	return number >= 0 && (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}

bool syscall_arrange_restart(struct user_regs_struct *registers)
{
	/* close() has done its work even when it fails. */
	if ((int64_t)registers->orig_rax < 0 || registers->orig_rax == SYS_close ||
	    (int64_t)registers->rax != -EINTR)
		return false;
	registers->rax = (uint64_t)-ERESTARTNOHAND;
	return true;
}

uint64_t thread_pointer(const struct user_regs_struct *registers)
{
	return registers->fs_base;
}
