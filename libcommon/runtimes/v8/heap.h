/* V8's objects. Each is given by its tagged pointer, which may be anything. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/v8/layout.h"
#include "runtimes/v8/outline.h"

enum { V8_NO_TYPE = -1, V8_OBJECT_TAG = 1, V8_WEAK_BIT = 2 };

struct v8 {
	struct runtime runtime;
	struct v8_layout layout;
	struct dictionary functions; /* each is in the arena of the frame cache */
	struct dictionary calls;   /* from what the stack shows of a caller to its cached_frames */
	struct dictionary scripts; /* and the names of modules of WebAssembly */
	struct v8_script *newest_script;
	size_t scripts_size;	/* of what they hold outside that dictionary */
	struct table wasm_code; /* from a piece of memory to the WasmCode that last held it */
	struct table streams;	/* from a pc to the instruction stream that last held it */
	struct table codeless;	/* the chunks of memory that have no such streams */
	uint64_t stream_map;	/* which all of those share; or 0 */
	uint64_t recent_stream;
	struct table return_addresses; /* of the present stack, by their frame pointers */
	struct table generated;	       /* the pcs of the last walk that are in V8's own code */
	const void *own_file; /* in a walk, owns its code and any second copy of its builtins */
	uint64_t capture_count;
};

static inline bool v8_is_object(uint64_t value)
{
	return (value & 7) == V8_OBJECT_TAG && value > UINT16_MAX;
}

static inline uint64_t v8_address(uint64_t object, int64_t offset)
{
	return object - V8_OBJECT_TAG + (uint64_t)offset;
}

static inline uint64_t v8_field(struct v8 *v8, uint64_t object, int64_t offset)
{
	return target_u64(v8->runtime.memory, v8_address(object, offset));
}

/* A small integer lies in the upper half of its word. */
static inline uint32_t v8_integer(struct v8 *v8, uint64_t object, int64_t offset)
{
	return (uint32_t)(v8_field(v8, object, offset) >> 32);
}

static inline uint64_t v8_element(struct v8 *v8, uint64_t array, int64_t index)
{
	return v8_field(v8, array, v8->layout.array_data + 8 * index);
}

/* An object that the collector has just moved has its new, untagged address for a map. */
static inline uint64_t v8_follow(struct v8 *v8, uint64_t object)
{
	uint64_t map = v8_is_object(object) ? v8_field(v8, object, 0) : 0;

	return map && map % 8 == 0 ? map + V8_OBJECT_TAG : object;
}

static inline int32_t v8_type(struct v8 *v8, uint64_t object)
{
	uint64_t map = v8_is_object(object) ? v8_field(v8, object, 0) : 0;

	if (!v8_is_object(map))
		return V8_NO_TYPE;
	return target_u16(v8->runtime.memory, v8_address(map, v8->layout.map_instance_type));
}

static inline bool v8_is_string(struct v8 *v8, uint64_t object)
{
	int32_t type = v8_type(v8, object);

	return type != V8_NO_TYPE && type < v8->layout.first_nonstring_type;
}

/* In UTF-16 units. 0 if it is no string. */
uint32_t v8_string_length(struct v8 *v8, uint64_t string);

/* Appends a short part of a string as UTF-8. Returns false if that cannot be read. */
bool v8_add_text(struct v8 *v8, uint64_t string, struct span part, struct buffer *text);

/* Appends any part, with one byte for each unit, as outline_narrow() gives it. */
bool v8_add_narrow_text(struct v8 *v8, uint64_t string, struct span part, struct buffer *text);

/* As UTF-8, in the frame cache. NULL if it is empty, too long or no string. */
const char *v8_string_text(struct v8 *v8, uint64_t string);
