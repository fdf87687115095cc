#include "prof-record/target/heap/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "prof-record/target/heap_protocol.h"

atomic_uint kernel_filter_count;
atomic_bool kernel_is_forbidden;

void kernel_count_filters(void)
{
	static const char field[] = "\nSeccomp_filters:\t";
	char text[8192];
	long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
	long size = file < 0 ? 0 : syscall(SYS_read, file, text, sizeof(text) - 1);

	if (file >= 0)
		syscall(SYS_close, file);
	text[size > 0 ? size : 0] = '\0';

	const char *line = strstr(text, field);
	bool is_whole = size > 0 && size < (long)sizeof(text) - 1;

	/* A kernel without seccomp has no such line. */
	kernel_filter_count = line || is_whole ? 0 : HEAP_ANY_FILTERS;
	/* A newer glibc would give strtoul() a name that musl lacks. */
	for (line = line ? line + strlen(field) : ""; *line >= '0' && *line <= '9'; line++)
		kernel_filter_count = 10 * kernel_filter_count + (unsigned)(*line - '0');
}

/* No hook sees a filter that is set by an inline system call. The first one shows in the mode. */
bool kernel_may_be_called(void)
{
	int saved_errno = errno;

	if (!kernel_is_forbidden && !kernel_filter_count &&
	    syscall(SYS_prctl, PR_GET_SECCOMP, 0L, 0L, 0L, 0L) > 0)
		kernel_is_forbidden = true;
	errno = kernel_is_forbidden ? EPERM : saved_errno;
	return !kernel_is_forbidden;
}

void *kernel_map(void *place, size_t size, int file, int advice)
{
	int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (place ? MAP_FIXED : 0);
	long address = KERNEL_CALL(SYS_mmap, place, size, PROT_READ | PROT_WRITE, flags, file, 0L);

	if (address == -1 || KERNEL_CALL(SYS_madvise, address, size, advice) != 0)
		return NULL;
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
