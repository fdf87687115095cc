/*
 * The library calls the kernel through syscall(). The C library's wrappers may be ours or another
 * preloaded library's, and some would let a thread be cancelled inside malloc().
 *
 * A seccomp filter may kill the program for a call that it would never make itself, and a program
 * cannot read its own filters. So the library makes none behind one that is not known to be safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

/* The number of seccomp filters: those inherited, and those set since that cannot kill. */
extern atomic_uint kernel_filter_count;

/* The program has set a seccomp filter that may kill. It is never cleared. */
extern atomic_bool kernel_is_forbidden;

/* Counts the inherited filters, with no call but those by which the loader has just read a file. */
void kernel_count_filters(void);

/* Whether system calls may be made. If not, it sets errno. */
bool kernel_may_be_called(void);

/* sources/heap/seccomp.c has a list of the calls that are made in this way. */
#define KERNEL_CALL(...) (kernel_may_be_called() ? syscall(__VA_ARGS__) : -1)

/* Maps a file, or zeros if that is -1, with `advice` for madvise(). Returns NULL on failure. */
void *kernel_map(void *place, size_t size, int file, int advice);

#pragma GCC visibility pop
