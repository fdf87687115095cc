#include "runtimes/frame_cache.h"

enum { MAX_CACHE_SIZE = 8 << 20 };

void frame_cache_trim(struct runtime *runtime)
{
	if (runtime->cache.arena.size > MAX_CACHE_SIZE)
		dictionary_deinit(&runtime->cache);
}

const char *frame_cache_text(struct runtime *runtime, struct buffer *text)
{
	return dictionary_key(dictionary_at_text(&runtime->cache, buffer_text(text)));
}

const struct cached_frames *frame_cache_find(const struct runtime *runtime, struct frame_key key)
{
	const union dictionary_value *value = dictionary_find(&runtime->cache, &key, sizeof(key));

	return value ? value->constant : NULL;
}

const struct cached_frames *frame_cache_add(struct runtime *runtime, struct frame_key key,
					    const struct runtime_frame *frames, size_t count)
{
	size_t size = count * sizeof(*frames);
	struct cached_frames *copy = arena_allocate(&runtime->cache.arena, 1, sizeof(*copy) + size);

	copy->count = count;
	memcpy(copy->items, frames, size);
	dictionary_at(&runtime->cache, &key, sizeof(key))->constant = copy;
	return copy;
}

bool cached_frames_push(const struct cached_frames *frames, uint64_t stack_address,
			struct runtime_stack *stack)
{
	for (size_t i = 0; frames && i < frames->count; i++) {
		struct runtime_frame frame = frames->items[i];

		frame.stack_address = stack_address;
		if (!runtime_stack_add(stack, &frame))
			return false;
	}
	return frames;
}
