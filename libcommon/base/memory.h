/*
 * Allocation that cannot fail, and scope guards that release.
 *
 * Running out of memory is the one failure that is not returned as an error: no caller could do
 * more than report it. Sizes that come from outside are checked against a limit before they get
 * here.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, as qsort() wants it. Like MIN() and MAX(), it evaluates its arguments twice. */
#define COMPARE(first, second) (((first) > (second)) - ((first) < (second)))

#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* `AUTO(thing) name = ...` declares a `struct thing *` that is destroyed with its scope. */
#define AUTO(type) __attribute__((cleanup(type##_destroy_at_exit), unused)) struct type *

/* Follows the prototype of thing_destroy(), which must accept NULL, to enable AUTO(thing). */
#define DEFINE_AUTO(type) \
	static inline void type##_destroy_at_exit(struct type **object) \
	{ \
		type##_destroy(*object); \
	} \
	struct type

/* `SCOPED(thing) name = { 0 }` is a `struct thing` that thing_deinit() ends with its scope. */
#define SCOPED(type) __attribute__((cleanup(type##_deinit))) struct type

/* `AUTO_FREE char *name = ...` frees the pointer with its scope. */
#define AUTO_FREE __attribute__((cleanup(memory_free_at_exit)))

/* `AUTO_CLOSE int fd = ...` closes the descriptor, unless negative, with its scope. */
#define AUTO_CLOSE __attribute__((cleanup(descriptor_close)))

/* Moves a pointer out of a guarded variable, leaving NULL. */
#define TAKE(pointer) \
	__extension__({ \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

/* Grows the malloc'd array `items` to hold `needed` elements. New elements are not initialised. */
#define RESERVE(items, capacity, needed) \
	((items) = memory_reserve((items), &(capacity), (needed), sizeof(*(items))))

/* The type of a growing array, for PUSH(). A zeroed one is empty; free its `items`. */
#define LIST_OF(type) \
	struct { \
		type *items; \
		size_t count; \
		size_t capacity; \
	}

/* Appends to any struct with `items`, `count` and `capacity`; yields the new element, unset. */
#define PUSH(array) \
	(RESERVE((array)->items, (array)->capacity, (array)->count + 1), \
	 &(array)->items[(array)->count++])

/* qsort(), but `items` may be NULL if there are none. */
#define SORT(items, count, compare) \
	((count) > 1 ? qsort((items), (count), sizeof(*(items)), (compare)) : (void)0)

/* The same for any struct with `items` and `count`. */
#define SORT_LIST(list, compare) SORT((list)->items, (list)->count, (compare))

/* Returns `count` zeroed elements. All results here are released with free(). */
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size);

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* What follows the last slash. C libraries disagree on what basename() is. */
const char *text_basename(const char *path);

static inline bool text_has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Ends the program. For allocations that a library made and reported as failed. */
_Noreturn void memory_exhausted(void);

/* Sets what memory_exhausted() calls before it would abort. The handler is expected to exit. */
void memory_on_exhaustion(void (*handler)(void));

void memory_free_at_exit(void *address_of_pointer);
void descriptor_close(const int *descriptor);
