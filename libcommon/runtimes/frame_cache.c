#include "runtimes/frame_cache.h"

enum { MAX_CACHE_SIZE = 8 << 20 };

void frame_cache_deinit(struct frame_cache *cache)
{
	arena_deinit(&cache->arena);
	dictionary_deinit(&cache->frames);
	dictionary_deinit(&cache->texts);
}

bool frame_cache_trim(struct frame_cache *cache)
{
	size_t size = cache->arena.size + cache->frames.arena.size + cache->texts.arena.size;

	if (size > MAX_CACHE_SIZE)
		frame_cache_deinit(cache);
	return size > MAX_CACHE_SIZE;
}

const char *frame_cache_text(struct frame_cache *cache, const char *text)
{
	return dictionary_key(dictionary_at_text(&cache->texts, text));
}

const struct cached_frames *frame_cache_find(const struct frame_cache *cache, struct frame_key key)
{
	const union dictionary_value *value = dictionary_find(&cache->frames, &key, sizeof(key));

	return value ? value->constant : NULL;
}

const struct cached_frames *frame_cache_add(struct frame_cache *cache, struct frame_key key,
					    const struct runtime_frame *frames, size_t count)
{
	size_t size = count * sizeof(*frames);
	struct cached_frames *copy = arena_allocate(&cache->arena, 1, sizeof(*copy) + size);

	copy->count = count;
	memcpy(copy->items, frames, size);
	dictionary_at(&cache->frames, &key, sizeof(key))->constant = copy;
	return copy;
}

bool cached_frames_push(const struct cached_frames *frames, uint64_t stack_address,
			struct runtime_stack *stack)
{
	for (size_t i = 0; i < frames->count; i++) {
		struct runtime_frame frame = frames->items[i];

		frame.stack_address = stack_address;
		if (!runtime_stack_add(stack, &frame))
			return false;
	}
	return true;
}
