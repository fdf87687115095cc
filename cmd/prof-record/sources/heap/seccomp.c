#include "prof-record/sources/heap/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

/* The library's calls but those of the loader, with the arguments that a filter may look at. */
static const long library_calls[][4] = {
	{ SYS_fcntl, -1, F_ADD_SEALS },
	{ SYS_ftruncate, -1 },
	{ SYS_futex, 0, FUTEX_WAIT },
	{ SYS_getpid },
	{ SYS_getppid },
	{ SYS_gettid },
	{ SYS_madvise, 0, 0, MADV_DOFORK },
	{ SYS_madvise, 0, 0, MADV_DONTFORK },
	{ SYS_madvise, 0, 0, MADV_WIPEONFORK },
	{ SYS_memfd_create, 0, MFD_CLOEXEC | MFD_ALLOW_SEALING },
	{ SYS_nanosleep },
	{ SYS_prctl, PR_GET_NAME },
	{ SYS_prlimit64 },
	{ SYS_process_vm_readv },
	{ SYS_readlinkat },
	{ SYS_sendmsg, -1, 0, MSG_NOSIGNAL },
	{ SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK },
};

static uint16_t count_filters(int32_t pid)
{
	int64_t count = procfs_read_field(live_host(), pid, "Seccomp_filters");

	return (uint16_t)MAX(count, 0);
}

uint16_t seccomp_count_safe(void)
{
	return getenv(SECCOMP_TRUST_VARIABLE) ? HEAP_ANY_FILTERS : count_filters(getpid());
}

struct error *seccomp_try_own(void)
{
	if (!count_filters(getpid()))
		return NULL;

	/* The child's status would be lost if SIGCHLD came ignored. */
	signal(SIGCHLD, SIG_DFL);

	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0L);
		for (size_t i = 0; i < COUNT_OF(library_calls); i++)
			syscall(library_calls[i][0], library_calls[i][1], library_calls[i][2],
				library_calls[i][3], 0L, 0L, 0L);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return error_system(errno, "cannot try the seccomp filter");
	if (!status)
		return NULL;
	return error_advise(
		error_create("a seccomp filter kills for a system call of the heap library"),
		"Record outside this sandbox, or allow the calls that profpipe-memory(7) lists.");
}

/* Equal counts prove nothing of filters that were set apart, as in two containers or services. */
static bool is_in_own_cgroup(int32_t pid)
{
	SCOPED(buffer) own = { 0 };
	SCOPED(buffer) other = { 0 };

	procfs_read(live_host(), &own, "/proc/%d/cgroup", getpid());
	procfs_read(live_host(), &other, "/proc/%d/cgroup", pid);
	return !strcmp(buffer_text(&own), buffer_text(&other));
}

bool seccomp_is_safe(int32_t pid)
{
	uint16_t count = count_filters(pid);

	return !count || getenv(SECCOMP_TRUST_VARIABLE) ||
	       (count <= count_filters(getpid()) && is_in_own_cgroup(pid));
}
