/*
 * The library calls the kernel through syscall(). The C library's wrappers may be ours or another
 * preloaded library's, and some would let a thread be cancelled inside malloc().
 */
#pragma once

#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Maps a file, or zeros if that is -1, with `advice` for madvise(). Returns NULL on failure. */
static inline void *kernel_map(void *place, size_t size, int file, int advice)
{
	int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (place ? MAP_FIXED : 0);
	long address = syscall(SYS_mmap, place, size, PROT_READ | PROT_WRITE, flags, file, 0L);

	if (address == -1 || syscall(SYS_madvise, address, size, advice) != 0)
		return NULL;
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
