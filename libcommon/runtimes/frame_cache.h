/*
 * The frames that one place in JIT code or bytecode stands for, kept from sample to sample. A
 * zeroed cache is empty.
 */
#pragma once

#include "runtimes/runtime.h"

/* Numbers that name a place, and of which one must change whenever the code there does. */
struct frame_key {
	uint64_t words[4];
};

/* A function, and then those into which it was inlined. */
struct cached_frames {
	size_t count;
	struct runtime_frame items[];
};

struct frame_cache {
	struct arena arena;
	struct dictionary frames;
	struct dictionary texts;
};

void frame_cache_deinit(struct frame_cache *cache);

/* Forgets everything if the cache has outgrown its limit, and then returns true. */
bool frame_cache_trim(struct frame_cache *cache);

/* A copy of `text`, which lasts until the cache is emptied. Equal texts share one. */
const char *frame_cache_text(struct frame_cache *cache, const char *text);

/* NULL if nothing was added for `key`. */
const struct cached_frames *frame_cache_find(const struct frame_cache *cache, struct frame_key key);

const struct cached_frames *frame_cache_add(struct frame_cache *cache, struct frame_key key,
					    const struct runtime_frame *frames, size_t count);

/* Adds the frames to `stack`, all at one `stack_address`. Returns false if it is full. */
bool cached_frames_push(const struct cached_frames *frames, uint64_t stack_address,
			struct runtime_stack *stack);
