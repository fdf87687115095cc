/*
 * C++'s new and delete. Those of jemalloc, tcmalloc and mimalloc never call malloc() and free(), so
 * these do it for them. A program that has brought operators of its own gets them all as they are.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "prof-record/target/heap/hooks.h"
#include "prof-record/target/heap/sampler.h"

/* Each list has an operator's mangled name, its parameters, and the arguments that pass them on. */
#define NEW_OPERATORS(PLAIN, ALIGNED, name) \
	PLAIN(name##m, (size_t size), (size)) \
	PLAIN(name##mRKSt9nothrow_t, (size_t size, void *tag), (size, tag)) \
	ALIGNED(name##mSt11align_val_t, (size_t size, size_t alignment), (size, alignment)) \
	ALIGNED(name##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, void *tag), \
		(size, alignment, tag))

#define DELETE_OPERATORS(EACH, name) \
	EACH(name##Pv, (void *block), (block)) \
	EACH(name##Pvm, (void *block, size_t size), (block, size)) \
	EACH(name##PvRKSt9nothrow_t, (void *block, void *tag), (block, tag)) \
	EACH(name##PvSt11align_val_t, (void *block, size_t alignment), (block, alignment)) \
	EACH(name##PvmSt11align_val_t, (void *block, size_t size, size_t alignment), \
	     (block, size, alignment)) \
	EACH(name##PvSt11align_val_tRKSt9nothrow_t, (void *block, size_t alignment, void *tag), \
	     (block, alignment, tag))

#define OPERATORS(PLAIN_NEW, ALIGNED_NEW, DELETE) \
	NEW_OPERATORS(PLAIN_NEW, ALIGNED_NEW, _Znw) \
	NEW_OPERATORS(PLAIN_NEW, ALIGNED_NEW, _Zna) \
	DELETE_OPERATORS(DELETE, _Zdl) \
	DELETE_OPERATORS(DELETE, _Zda)

enum route { ROUTE_UNKNOWN, ROUTE_TO_MALLOC, ROUTE_TO_NEXT };

static _Atomic enum route route;

/* std::set_new_handler(), which is NULL in a program that began without a C++ library. */
EXPORT __attribute__((weak)) void *_ZSt15set_new_handlerPFvvE(void *handler);

static const void *module_of(const void *code)
{
	Dl_info place;

	return code && dladdr(code, &place) ? place.dli_fbase : NULL;
}

/* Whether the operator that this library hides is the allocator's or the C++ library's. */
static bool is_standard(const char *name, const void *own_module, const void *cxx_module)
{
	const void *hidden = dlsym(RTLD_NEXT, name);

	return module_of(dlsym(RTLD_DEFAULT, name)) == own_module &&
	       (!hidden || is_in_allocator(hidden) || module_of(hidden) == cxx_module);
}

/* A program that has no C++ library yet can only load one whose operators come after these. */
static __attribute__((constructor)) void choose_route(void)
{
	int saved_errno = errno;
	bool are_standard = true;

	if (route)
		return;
	hooks_start();
	sampler_enter();

	const void *own = module_of(choose_route);
	const void *cxx = module_of(_ZSt15set_new_handlerPFvvE);

#define CHECK(name, parameters, arguments) are_standard &= is_standard(#name, own, cxx);
	if (cxx) {
		OPERATORS(CHECK, CHECK, CHECK)
		dlerror();
	}
	sampler_leave(NULL, 0);
	route = are_standard ? ROUTE_TO_MALLOC : ROUTE_TO_NEXT;
	errno = saved_errno;
}

static bool goes_to_malloc(void)
{
	if (__builtin_expect(route == ROUTE_TO_MALLOC, 1))
		return true;
	choose_route();
	return route == ROUTE_TO_MALLOC;
}

/*
 * A plugin of a C program has its C++ library to itself, so that is looked for from the caller. One
 * of its operators may jump to another, whose caller is then this library.
 */
static void *find_hidden(void *_Atomic *known, const char *name, const void *caller)
{
	static void *_Atomic plugin;
	Dl_info place;

	if (!*known)
		*known = dlsym(RTLD_NEXT, name);
	if (*known)
		return *known;
	if (dladdr(caller, &place) && place.dli_fbase != module_of(find_hidden))
		plugin = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	return dlsym(plugin, name);
}

static void *allocate_aligned(size_t size, size_t alignment)
{
	void *block = NULL;

	return posix_memalign(&block, alignment < sizeof(block) ? sizeof(block) : alignment, size) ?
		       NULL :
		       block;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */

#define HIDDEN(name) ((__typeof__(name) *)find_hidden(&known, #name, __builtin_return_address(0)))

/* When memory has run out, it is for the hidden operator to call the handler, or to throw. */
#define DEFINE_NEW(name, parameters, arguments, allocation) \
	EXPORT void *name parameters; \
	EXPORT void *name parameters \
	{ \
		static void *_Atomic known; \
		void *block = goes_to_malloc() ? allocation : NULL; \
\
		return block ? block : HIDDEN(name) arguments; \
	}
#define DEFINE_PLAIN_NEW(...) DEFINE_NEW(__VA_ARGS__, malloc(size))
#define DEFINE_ALIGNED_NEW(...) DEFINE_NEW(__VA_ARGS__, allocate_aligned(size, alignment))

#define DEFINE_DELETE(name, parameters, arguments) \
	EXPORT void name parameters; \
	EXPORT void name parameters \
	{ \
		static void *_Atomic known; \
\
		if (goes_to_malloc()) { \
			free(block); \
		} else { \
			sampler_free(block); \
			HIDDEN(name) arguments; \
		} \
	}

/* NOLINTEND(bugprone-macro-parentheses) */

OPERATORS(DEFINE_PLAIN_NEW, DEFINE_ALIGNED_NEW, DEFINE_DELETE)
