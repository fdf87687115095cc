#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct arena_block {
	struct arena_block *older;
	size_t size;
	unsigned char bytes[];
};

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}

/* Blocks double, so that a small arena stays small and a large one calls malloc rarely. */
static void add_block(struct arena *arena, size_t needed)
{
	size_t size = arena->size < LARGEST_BLOCK ? arena->size + SMALLEST_BLOCK : LARGEST_BLOCK;

	if (size < needed)
		size = needed;
	struct arena_block *block = memory_allocate(1, sizeof(*block) + size);
	block->older = arena->newest;
	block->size = size;
	arena->newest = block;
	arena->used = 0;
	arena->size += size;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX)
		memory_exhausted();
	total = (total + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (!arena->newest || total > arena->newest->size - arena->used)
		add_block(arena, total);
	arena->used += total;
	return arena->newest->bytes + arena->used - total;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_allocate(arena, 1, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_allocate(arena, 1, length + 1);

	return length ? memcpy(copy, text, length) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
	return arena_copy_text(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	return arena_text(arena, text);
}

char *arena_take_text(struct arena *arena, struct buffer *text)
{
	char *copy = arena_copy_text(arena, buffer_text(text), text->size);

	text->size = 0;
	return copy;
}
