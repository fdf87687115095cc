/* The functions of the C library that this one stands in front of. Each calls the one it hides. */
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "prof-record/target/heap/generated_code.h"
#include "prof-record/target/heap/hooks.h"
#include "prof-record/target/heap/kernel.h"
#include "prof-record/target/heap/modules.h"
#include "prof-record/target/heap/sampler.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

/* dlsym() may allocate before it has found the allocator, and does without if it is refused. */
static void *refuse_malloc(size_t size UNUSED)
{
	return NULL;
}

static void *refuse_calloc(size_t count UNUSED, size_t size UNUSED)
{
	return NULL;
}

static void keep_block(void *block UNUSED)
{
}

static struct {
	__typeof__(malloc) *malloc;
	__typeof__(free) *free;
	__typeof__(calloc) *calloc;
	__typeof__(realloc) *realloc;
	__typeof__(memalign) *memalign;
	__typeof__(aligned_alloc) *aligned_alloc;
	__typeof__(posix_memalign) *posix_memalign;
	__typeof__(mmap) *mmap;
	__typeof__(mprotect) *mprotect;
	__typeof__(munmap) *munmap;
	__typeof__(mremap) *mremap;
	__typeof__(fork) *fork;
	__typeof__(dlclose) *dlclose;
} next = { .malloc = refuse_malloc, .free = keep_block, .calloc = refuse_calloc };

static bool has_started;
static struct segment allocator;
static struct segment loader; /* of glibc; or empty */

bool is_in_allocator(const void *code)
{
	return segment_holds(allocator, code);
}

/* Other libraries allocate before this one's constructor runs, but they start no thread first. */
void hooks_start(void)
{
	if (__builtin_expect(has_started, 1))
		return;

	int saved_errno = errno;

	has_started = true;
	process_hooks_start();
	loader = module_segment(dlsym(RTLD_NEXT, "_dl_mcount"));
	dlerror();
	FIND_NEXT(mmap);
	FIND_NEXT(mprotect);
	FIND_NEXT(munmap);
	FIND_NEXT(mremap);
	FIND_NEXT(fork);
	FIND_NEXT(dlclose);
	FIND_NEXT(memalign);
	FIND_NEXT(aligned_alloc);
	FIND_NEXT(posix_memalign);
	FIND_NEXT(realloc);
	FIND_NEXT(free);
	FIND_NEXT(calloc);
	FIND_NEXT(malloc);
	allocator = module_segment(next.malloc);
	allocator_hooks_start(next.malloc);
	report_start();
	errno = saved_errno;
}

static __attribute__((constructor)) void announce(void)
{
	hooks_start();
	report_start(); /* a sanitizer allocates before there is an environment */
	report_program();
}

static __attribute__((destructor)) void report_exit(void)
{
	report_sync();
	report_ending();
}

static void enter(void)
{
	hooks_start();
	sampler_enter();
}

static __attribute__((noinline)) void *malloc_slowly(size_t size)
{
	enter();
	return sampler_leave(next.malloc(size), size);
}

/* No allocator's malloc() calls another hook to allocate, so it can be jumped to. */
EXPORT void *malloc(size_t size)
{
	return sampler_passes(size) ? next.malloc(size) : malloc_slowly(size);
}

static __attribute__((noinline)) void free_slowly(void *block)
{
	sampler_free(block);
	next.free(block);
}

EXPORT void free(void *block)
{
	if (block_may_be_sampled(block))
		free_slowly(block);
	else
		next.free(block);
}

#define REDIRECT(name) module_redirect_export(#name, next.name, module_export(hooks_start, #name))

/*
 * A module that is loaded with RTLD_DEEPBIND finds free() in the C library before it looks in this
 * one, and what it freed would show as a leak. So the C library's own symbols get the hooks.
 */
static __attribute__((noinline)) void expect_new_code(void)
{
	static atomic_bool has_redirected;
	int saved_errno = errno;

	report_has_new_code = true;
	if (kernel_is_forbidden || atomic_exchange(&has_redirected, true))
		return;
	REDIRECT(malloc);
	REDIRECT(free);
	REDIRECT(calloc);
	REDIRECT(realloc);
	REDIRECT(memalign);
	REDIRECT(aligned_alloc);
	REDIRECT(posix_memalign);
	REDIRECT(munmap);
	REDIRECT(mremap);
	errno = saved_errno;
}

/* dlopen() cannot be hooked, since it depends on its caller. But it calls this for each file. */
EXPORT void *calloc(size_t count, size_t size)
{
	enter();
	if (segment_holds(loader, __builtin_return_address(0)))
		expect_new_code();
	return sampler_leave(next.calloc(count, size), count * size);
}

EXPORT void *realloc(void *old, size_t size)
{
	uint64_t last = report_last_block;

	enter();
	return sampler_leave_resized(next.realloc(old, size), size, old, last);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	enter();
	return sampler_leave(next.memalign(alignment, size), size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	enter();
	return sampler_leave(next.aligned_alloc(alignment, size), size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
	enter();

	int code = next.posix_memalign(result, alignment, size);

	sampler_leave(code ? NULL : *result, size);
	return code;
}

/* Some allocators have their own versions of the next five, which would pass the hooks by. */

static size_t round_to_pages(size_t size)
{
	size_t mask = (size_t)getpagesize() - 1;

	return size > SIZE_MAX - mask ? SIZE_MAX : (size + mask) & ~mask;
}

EXPORT void *valloc(size_t size)
{
	return memalign((size_t)getpagesize(), size);
}

EXPORT void *pvalloc(size_t size); /* NOLINT(readability-redundant-declaration): not in musl */
EXPORT void *pvalloc(size_t size)
{
	return valloc(round_to_pages(size));
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	return realloc(old, __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size);
}

EXPORT char *strndup(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	char *copy = malloc(length + 1);

	if (!copy)
		return NULL;
	copy[length] = '\0';
	return memcpy(copy, text, length);
}

EXPORT char *strdup(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = malloc(size);

	return copy ? memcpy(copy, text, size) : NULL;
}

/* What an allocator maps is counted as it is handed out. */
static bool is_watched(const void *caller)
{
	return report_is_requested() && !is_in_allocator(caller);
}

static void count_mapping(const void *start, size_t length)
{
	if (sampler_thread.depth)
		return;

	uint64_t weight = sampler_passes(length) ? 0 : sampler_weigh(length);

	/* Whole pages let it join its neighbours. A weight is spread over what was asked for. */
	report_mapping(start, weight ? length : round_to_pages(length), weight);
}

static void prepare_to_unmap(const void *start, size_t length)
{
	if (report_is_requested() && generated_code_may_overlap(start, length))
		report_sync();
}

EXPORT void *mmap(void *place, size_t length, int protection, int flags, int file, off_t offset)
{
	uint64_t last = report_last_block;

	hooks_start();
	if (flags & MAP_FIXED)
		prepare_to_unmap(place, length);

	void *start = next.mmap(place, length, protection, flags, file, offset);

	if (start != MAP_FAILED && (protection & PROT_EXEC))
		generated_code_add(start, length);
	if (start == MAP_FAILED || !is_watched(__builtin_return_address(0)))
		return start;
	if (flags & MAP_FIXED)
		report_unmapping(start, round_to_pages(length), last);
	/* The others only reserve addresses. */
	if ((flags & MAP_ANONYMOUS) && protection != PROT_NONE && !(flags & MAP_NORESERVE))
		count_mapping(start, length);
	return start;
}

#undef mmap64
EXPORT __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

EXPORT int mprotect(void *start, size_t length, int protection)
{
	hooks_start();
	if (protection & PROT_EXEC)
		generated_code_add(start, length);
	else if (protection == PROT_NONE)
		prepare_to_unmap(start, length);
	return next.mprotect(start, length, protection);
}

EXPORT int munmap(void *start, size_t length)
{
	uint64_t last = report_last_block;

	hooks_start();
	prepare_to_unmap(start, length);

	int result = next.munmap(start, length);

	if (result == 0 && is_watched(__builtin_return_address(0)))
		report_unmapping(start, round_to_pages(length), last);
	return result;
}

EXPORT void *mremap(void *old, size_t old_length, size_t length, int flags, ...)
{
	uint64_t last = report_last_block;
	va_list rest;

	hooks_start();
	va_start(rest, flags);

	void *place = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
	void *start = next.mremap(old, old_length, length, flags, place);

	va_end(rest);
	if (start == MAP_FAILED || !is_watched(__builtin_return_address(0)))
		return start;
	if (flags & MREMAP_FIXED)
		report_unmapping(start, round_to_pages(length), last);
	if (report_unmapping(old, round_to_pages(old_length), last))
		count_mapping(start, length);
	return start;
}

EXPORT pid_t fork(void)
{
	hooks_start();

	pid_t pid = next.fork();

	if (pid == 0)
		sampler_forked();
	return pid;
}

/* The second report is for the library's destructors, since another may soon have their place. */
EXPORT int dlclose(void *library)
{
	hooks_start();
	report_sync();

	int result = next.dlclose(library);

	report_sync();
	return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
