/* The name, file and first line of a function. */
#include <stdio.h>

#include "runtimes/v8/heap.h"

enum {
	MAX_SOURCE_LENGTH = 16 << 20,
	MAX_LINES = 1 << 20,
	MAX_TABLES_SIZE = 16 << 20,
	/* A scope with so many variables keeps their names in a table of its own. */
	MAX_INLINE_NAMES = 75,
};

struct line_starts {
	uint64_t source;
	uint32_t count;
	uint32_t items[]; /* of the second line and those after it */
};

/* V8 makes such a table only for a debugger. NULL if the source cannot be read. */
static const struct line_starts *find_line_starts(struct v8 *v8, uint64_t script)
{
	uint64_t source = v8_field(v8, script, v8->layout.script_source);
	struct line_starts *starts = table_get(&v8->line_starts, script);
	SCOPED(buffer) units = { 0 };
	SCOPED(buffer) found = { 0 };

	if (starts && starts->source == source)
		return starts;
	if (v8->frame_cache.arena.size > MAX_TABLES_SIZE ||
	    !v8_string_units(v8, source, MAX_SOURCE_LENGTH, &units))
		return NULL;
	for (uint32_t i = 0; i < units.size / 2 && found.size < MAX_LINES * sizeof(i); i++)
		if (units.bytes[2 * (size_t)i] == '\n' && !units.bytes[2 * (size_t)i + 1])
			buffer_add_fixed(&found, i + 1, sizeof(i));
	starts = arena_allocate(&v8->frame_cache.arena, 1, sizeof(*starts) + found.size);
	*starts = (struct line_starts){ source, (uint32_t)(found.size / sizeof(uint32_t)) };
	if (found.size)
		memcpy(starts->items, found.bytes, found.size);
	table_put(&v8->line_starts, script, starts);
	return starts;
}

static uint32_t line_of(struct v8 *v8, uint64_t script, uint32_t position)
{
	const struct line_starts *starts = find_line_starts(v8, script);
	uint32_t low = 0;

	if (!starts)
		return 0;
	for (uint32_t high = starts->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (starts->items[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < MAX_LINES ? low + 1 : 0;
}

/*
 * After its variables, a function's scope has its name, a number, and the name that V8 infers from
 * an assignment, as in "exports.run". That of a whole script lacks the last.
 */
static const char *read_scope(struct v8 *v8, uint64_t scope, uint32_t *start)
{
	const struct v8_layout *layout = &v8->layout;
	int64_t locals = v8_integer(v8, scope, 8 + 8 * layout->scope_local_count_index);
	int64_t names = 8 + 8 * (layout->scope_first_local_index + locals +
				 (locals < MAX_INLINE_NAMES ? locals : 1));
	const char *name = v8_string_text(v8, v8_field(v8, scope, names));
	uint64_t inferred = v8_field(v8, scope, names + 16);

	if (layout->version.scope_start_index)
		*start = v8_integer(v8, scope, 8 + 8 * layout->version.scope_start_index);
	else if (v8_is_object(inferred))
		*start = v8_integer(v8, scope, names + 24);
	return name ? name : v8_string_text(v8, inferred);
}

const struct runtime_frame *v8_function_frame(struct v8 *v8, uint64_t shared)
{
	const struct v8_layout *layout = &v8->layout;

	if (v8_type(v8, shared) != layout->shared_type)
		return NULL;

	uint64_t name = v8_follow(v8, v8_field(v8, shared, layout->shared_name_or_scope_info));
	uint64_t script = v8_follow(v8, v8_field(v8, shared, layout->shared_script));
	/* The function's number within its script follows the flags. */
	struct frame_key key = { { shared, name, script,
				   v8_field(v8, shared, layout->shared_flags + 4) } };
	const struct cached_frames *cached = frame_cache_find(&v8->frame_cache, key);
	struct runtime_frame frame = { 0 };
	uint32_t start = 0;
	char anonymous[32];

	if (cached)
		return cached->items;
	frame.function = v8_type(v8, name) == layout->scope_info_type ?
				 read_scope(v8, name, &start) :
				 v8_string_text(v8, name);
	if (v8_type(v8, script) == layout->script_type) {
		frame.file = v8_string_text(v8, v8_field(v8, script, layout->script_name));
		frame.line = frame.start_line = line_of(v8, script, start);
	}
	if (!frame.function) {
		snprintf(anonymous, sizeof(anonymous), "<anonymous:%u>", frame.line);
		frame.function = frame_cache_text(&v8->frame_cache, anonymous);
	}
	return frame_cache_add(&v8->frame_cache, key, &frame, 1)->items;
}
