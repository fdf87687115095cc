/*
 * What has been read of functions and of places in code is kept from sample to sample, in the
 * runtime's `cache`. Its values and their texts lie in its own arena. A key is made of numbers, of
 * which one must change whenever the code does. The target chooses those, so keys that lead to
 * different types must differ in length.
 */
#pragma once

#include "runtimes/runtime.h"

/* The key of a `struct cached_frames`. */
struct frame_key {
	uint64_t words[4];
};

/* A function, and then those into which it was inlined. */
struct cached_frames {
	size_t count;
	struct runtime_frame items[];
};

/* Empties the cache if it has outgrown its limit. No stack may hold its texts. */
void frame_cache_trim(struct runtime *runtime);

/* A copy of `text`, which lasts until the cache is emptied. Equal texts share one. */
const char *frame_cache_text(struct runtime *runtime, struct buffer *text);

/* NULL if nothing was added for `key`. */
const struct cached_frames *frame_cache_find(const struct runtime *runtime, struct frame_key key);

const struct cached_frames *frame_cache_add(struct runtime *runtime, struct frame_key key,
					    const struct runtime_frame *frames, size_t count);

/* Adds the frames, all at one `stack_address`. Returns false if they are NULL, or do not fit. */
bool cached_frames_push(const struct cached_frames *frames, uint64_t stack_address,
			struct runtime_stack *stack);
