#include "prof-record/target/heap/python.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "prof-record/target/heap/kernel.h"
#include "prof-record/target/heap/sampler.h"

/* These are as in Python.h, for all versions. The functions are NULL in any other program. */
enum { PYMEM_DOMAIN_MEM = 1, PYMEM_DOMAIN_OBJ, DOMAIN_COUNT };
enum { REFTRACER_CREATE = 0, GC_HEAD_SIZE = 16 };

struct python_allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *block, size_t size);
	void (*free)(void *context, void *block);
};

typedef int reference_tracer(void *object, int event, void *data);

#define OF_PYTHON __attribute__((weak, visibility("default")))
OF_PYTHON int Py_IsInitialized(void);
OF_PYTHON int Py_AddPendingCall(int (*function)(void *), void *argument);
OF_PYTHON void PyMem_GetAllocator(int domain, struct python_allocator *allocator);
OF_PYTHON void PyMem_SetAllocator(int domain, struct python_allocator *allocator);
OF_PYTHON reference_tracer *PyRefTracer_GetTracer(void **data); /* these two from 3.13 */
OF_PYTHON int PyRefTracer_SetTracer(reference_tracer *tracer, void *data);

static struct python_allocator originals[DOMAIN_COUNT];
static atomic_bool is_hooked;
static atomic_bool is_python; /* itself, and not a program that embeds it */

/*
 * Each domain has hooks of its own, so that it can keep its context. Other threads may then go on
 * allocating while the functions are replaced one by one.
 */
#define DEFINE_HOOKS(name, domain) \
	static void *name##_malloc(void *context, size_t size) \
	{ \
		sampler_enter(); \
		return sampler_leave(originals[domain].malloc(context, size), size); \
	} \
	static void *name##_calloc(void *context, size_t count, size_t size) \
	{ \
		sampler_enter(); \
		return sampler_leave(originals[domain].calloc(context, count, size), \
				     count * size); \
	} \
	static void *name##_realloc(void *context, void *old, size_t size) \
	{ \
		uint64_t last = report_last_block; \
\
		sampler_enter(); \
		return sampler_leave_resized(originals[domain].realloc(context, old, size), size, \
					     old, last); \
	} \
	static void name##_free(void *context, void *block) \
	{ \
		sampler_free(block); \
		originals[domain].free(context, block); \
	} \
	static const struct python_allocator name##_hooks = { NULL, name##_malloc, name##_calloc, \
							      name##_realloc, name##_free }

DEFINE_HOOKS(memory, PYMEM_DOMAIN_MEM);
DEFINE_HOOKS(object, PYMEM_DOMAIN_OBJ);

/*
 * tracemalloc's context is the allocator that it stands in front of, and puts back when it stops.
 * It saves those in one array, in which the contexts of these two domains lie two entries apart.
 */
static bool is_tracemalloc_on(void)
{
	struct python_allocator memory, object;

	PyMem_GetAllocator(PYMEM_DOMAIN_MEM, &memory);
	PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &object);
	return (uintptr_t)object.context - (uintptr_t)memory.context == 2 * sizeof(memory);
}

/* The hooks go behind tracemalloc, so that they outlast it. */
static void hook(int domain, struct python_allocator hooks)
{
	struct python_allocator first;

	PyMem_GetAllocator(domain, &first);

	struct python_allocator *behind = is_tracemalloc_on() ? first.context : NULL;

	originals[domain] = behind ? *behind : first;
	hooks.context = originals[domain].context;
	if (behind)
		*behind = hooks;
	else
		PyMem_SetAllocator(domain, &hooks);
}

/* A link or a new argv[0] may have given it any other name. */
static bool is_executable_python(void)
{
	char path[PATH_MAX] = "";
	int saved_errno = errno;
	bool is_read =
		KERNEL_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof(path) - 1) > 0;

	errno = saved_errno;
	return text_has_prefix(is_read ? basename(path) : program_invocation_short_name, "python");
}

/* Tuples, lists and floats are reused without the allocator, and then belong to their new maker. */
static int trace_reference(void *object, int event, void *data)
{
	const char *collected = (char *)object - GC_HEAD_SIZE;

	(void)data;
	if (event == REFTRACER_CREATE && block_may_be_sampled(object))
		report_reuse(object);
	if (event == REFTRACER_CREATE && block_may_be_sampled(collected))
		report_reuse(collected);
	return 0;
}

static int set_tracer(void *data)
{
	if (!PyRefTracer_GetTracer(&data))
		PyRefTracer_SetTracer(trace_reference, NULL);
	return 0;
}

/* An interpreter that is starting may yet replace its allocators, as under -X dev. */
bool python_try_hooks(void)
{
	if (!PyMem_SetAllocator || is_hooked)
		return true;
	if (!Py_IsInitialized())
		return false;
	if (atomic_exchange(&is_hooked, true))
		return true;
	is_python = is_executable_python();
	hook(PYMEM_DOMAIN_MEM, memory_hooks);
	hook(PYMEM_DOMAIN_OBJ, object_hooks);
	/* This thread may not have the interpreter's lock. */
	if (PyRefTracer_SetTracer && heap_request.reports_frees)
		Py_AddPendingCall(set_tracer, NULL);
	return true;
}

/* Another program may go on after its interpreter has ended. */
bool python_has_ended(void)
{
	return is_python && heap_request.reports_frees && !Py_IsInitialized();
}
