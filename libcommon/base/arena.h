/* Many small allocations with one lifetime. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct buffer;

struct arena {
	struct arena_block *newest;
	size_t used; /* bytes taken from the newest block */
	size_t size; /* bytes held in all blocks */
};

/* Frees everything and leaves the arena empty, ready for use. */
void arena_deinit(struct arena *arena);

/* Returns `count` zeroed elements, aligned for pointers and 64-bit numbers. */
void *arena_allocate(struct arena *arena, size_t count, size_t size)
	__attribute__((returns_nonnull));

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
	__attribute__((returns_nonnull));

/* Copies `length` bytes and terminates them. */
char *arena_copy_text(struct arena *arena, const char *text, size_t length)
	__attribute__((returns_nonnull));

/* A copy of a C string, and the same for what printf() would print. */
char *arena_text(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_format(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/* Moves the contents of `text` here as a C string. The buffer keeps its memory for the next. */
char *arena_take_text(struct arena *arena, struct buffer *text) __attribute__((returns_nonnull));
