/*
 * The calls of jemalloc, tcmalloc and mimalloc that end a block which may have come from malloc().
 *
 * These hooks are not exported: programs look for such names to learn which allocator they have,
 * and a plugin may bring a second allocator that has them too. They are put in the place of the
 * functions of the program's own allocator, where that has them.
 */
#include "prof-record/target/heap/hooks.h"
#include "prof-record/target/heap/modules.h"
#include "prof-record/target/heap/sampler.h"

#define TCMALLOC_DELETES(EACH, name) \
	EACH(name) \
	EACH(name##_sized) \
	EACH(name##_nothrow) \
	EACH(name##_aligned) \
	EACH(name##_sized_aligned) \
	EACH(name##_aligned_nothrow)

/* Each takes the block, and up to two more words. */
#define FREEING_CALLS(EACH) \
	EACH(free_sized) \
	EACH(free_aligned_sized) \
	EACH(dallocx) \
	EACH(sdallocx) \
	EACH(tc_free) \
	EACH(tc_free_sized) \
	EACH(tc_cfree) \
	TCMALLOC_DELETES(EACH, tc_delete) \
	TCMALLOC_DELETES(EACH, tc_deletearray) \
	EACH(mi_free) \
	EACH(mi_free_size) \
	EACH(mi_free_aligned) \
	EACH(mi_free_size_aligned) \
	EACH(mi_cfree)

/* So does each of these, with the new size that follows from those. The rest call mi_free(). */
#define RESIZING_CALLS(EACH) \
	EACH(rallocx, second) \
	EACH(tc_realloc, second) \
	EACH(mi_realloc, second) \
	EACH(mi_reallocf, second) \
	EACH(mi_rezalloc, second) \
	EACH(mi_realloc_aligned, second) \
	EACH(mi_reallocn, (second * third)) \
	EACH(mi_recalloc, (second * third)) \
	EACH(mi_reallocarray, (second * third))

#define DEFINE_FREEING(name) \
	static void (*hidden_##name)(void *, size_t, size_t); \
	static void hook_##name(void *block, size_t second, size_t third) \
	{ \
		sampler_free(block); \
		hidden_##name(block, second, third); \
	}

#define DEFINE_RESIZING(name, size) \
	static void *(*hidden_##name)(void *, size_t, size_t); \
	static void *hook_##name(void *old, size_t second, size_t third) \
	{ \
		uint64_t last = report_last_block; \
\
		sampler_enter(); \
		return sampler_leave_resized(hidden_##name(old, second, third), size, old, last); \
	}

FREEING_CALLS(DEFINE_FREEING)
RESIZING_CALLS(DEFINE_RESIZING)

/* Returns the function that the hook now hides, or NULL if the allocator has none of that name. */
static void *install(const void *allocator, const char *name, const void *hook)
{
	void *hidden = module_export(allocator, name);

	if (hidden) {
		module_redirect_export(name, hidden, hook);
		module_redirect_imports(hidden, hook);
	}
	return hidden;
}

void allocator_hooks_start(const void *allocator)
{
#define INSTALL(name, ...) hidden_##name = install(allocator, #name, hook_##name);
	FREEING_CALLS(INSTALL)
	RESIZING_CALLS(INSTALL)
}
