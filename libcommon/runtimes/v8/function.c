/* The name, file and lines of a function. */
#include "formats/text.h"
#include "runtimes/v8/frame.h"

enum {
	/* A scope with so many variables keeps their names in a table of its own. */
	MAX_INLINE_NAMES = 75,
	/* How far before a function's parameters its name is looked for. */
	MAX_NAME_DISTANCE = 256,
};

/* Where a function is written. */
struct definition {
	struct v8 *v8;
	const struct v8_script *script;
	uint64_t source; /* the script's text */
	uint32_t start;
};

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

/* What a source map calls the word at `position`, or NULL. */
static const char *original_name_at(const struct definition *definition, uint32_t position)
{
	struct original_place original;

	return v8_script_map(definition->script, position, &original) ? original.name : NULL;
}

/* The same for the place where `word` last stands before the function. */
static const char *original_name_of(const struct definition *definition, struct cursor word)
{
	uint32_t distance = MIN(definition->start, MAX_NAME_DISTANCE);
	struct span near = { definition->start - distance, distance };
	SCOPED(buffer) text = { 0 };

	if (!definition->script->map ||
	    !v8_add_narrow_text(definition->v8, definition->source, near, &text))
		return NULL;
	for (size_t end = text.size, start = end; start; end = start) {
		while (start && outline_is_word(text.bytes[start - 1]))
			start--;
		if (start < end && text_equals(cursor_over(text.bytes + start, end - start), word))
			return original_name_at(definition, near.start + (uint32_t)start);
		start -= start == end;
	}
	return NULL;
}

/* `name` may have several words, as "exports.run" and "get size" have. */
static void add_original_name(const struct definition *definition, const char *name,
			      struct buffer *text)
{
	while (*name) {
		size_t size = strcspn(name, ". ");
		const char *original = original_name_of(definition, cursor_over(name, size));

		buffer_add(text, original ? original : name, original ? strlen(original) : size);
		name += size;
		if (*name)
			buffer_add_byte(text, (uint8_t)*name++);
	}
}

/* A function without a name is called after its line, and its column if others share the line. */
static void add_anonymous(const struct definition *definition, uint32_t line, struct buffer *text)
{
	const struct outline *outline = &definition->script->outline;
	struct original_place original;

	buffer_printf(text, "<anonymous:%u", line);
	if (definition->start && v8_script_map(definition->script, definition->start, &original))
		buffer_printf(text, ":%u", original.place.column + 1);
	else if (outline_can_locate(outline, definition->start) &&
		 outline_shares_line(outline, definition->start))
		buffer_printf(text, ":%u", outline_locate(outline, definition->start).column + 1);
	buffer_add_byte(text, '>');
}

static const char *qualify(const struct definition *definition, const char *name, uint32_t line)
{
	struct span class = outline_class(&definition->script->outline, definition->start);
	const char *original = class.size ? original_name_at(definition, class.start) : NULL;
	SCOPED(buffer) text = { 0 };

	v8_add_text(definition->v8, definition->source, class, &text);

	/* A constructor has the name of its class. */
	bool is_constructor = name && strcmp(buffer_text(&text), name) == 0;

	if (original) {
		text.size = 0;
		buffer_add_text(&text, original);
	}
	if (text.size && !is_constructor)
		buffer_add_byte(&text, '.');
	if (!name)
		add_anonymous(definition, line, &text);
	else if (!is_constructor)
		add_original_name(definition, name, &text);
	return frame_cache_text(&definition->v8->runtime, &text);
}

/* A minifier gives many functions of one line the same name. All but the first get their place. */
static void tell_apart(const struct definition *definition, struct runtime_frame *frame)
{
	const struct outline *outline = &definition->script->outline;
	union dictionary_value *first =
		DICTIONARY_AT(&definition->v8->functions, (uintptr_t)frame->function,
			      (uintptr_t)frame->file, frame->line);

	if (!first->number)
		first->number = definition->start + UINT64_C(1);
	if (first->number == definition->start + UINT64_C(1) ||
	    !outline_can_locate(outline, definition->start) || !frame->file ||
	    definition->script->map)
		return;

	SCOPED(buffer) name = { 0 };

	buffer_printf(&name, "%s:%u:%u", frame->function, frame->line,
		      outline_locate(outline, definition->start).column + 1);
	frame->function = frame_cache_text(&definition->v8->runtime, &name);
}

static struct v8_function read_function(struct v8 *v8, uint64_t name_or_scope, uint64_t script)
{
	static const struct v8_script no_script; /* a builtin has none */
	const struct v8_script *found = v8_find_script(v8, script);
	struct definition definition = { v8, found ? found : &no_script,
					 found ? v8_field(v8, script, v8->layout.script_source) : 0,
					 0 };
	const char *name = v8_type(v8, name_or_scope) == v8->layout.scope_info_type ?
				   read_scope(v8, name_or_scope, &definition.start) :
				   v8_string_text(v8, name_or_scope);
	struct runtime_frame frame = { 0 };

	v8_script_locate(definition.script, definition.start, &frame);
	frame.function =
		qualify(&definition, name, definition.start || !frame.line ? frame.line : 1);
	tell_apart(&definition, &frame);
	frame.start_line = frame.line;
	frame.line = 0;

	bool is_hidden = found ? frame.file && text_has_prefix(frame.file, "wasm://") :
				 !name && v8_is_string(v8, name_or_scope);

	return (struct v8_function){ frame, definition.script, is_hidden };
}

const struct v8_function *v8_find_function(struct v8 *v8, uint64_t shared)
{
	const struct v8_layout *layout = &v8->layout;

	if (v8_type(v8, shared) != layout->shared_type)
		return NULL;

	uint64_t name = v8_field(v8, shared, layout->shared_name_or_scope_info);
	uint64_t script = v8_field(v8, shared, layout->shared_script);
	/* The function's number within its script follows the flags. */
	union dictionary_value *known =
		DICTIONARY_AT(&v8->functions, shared, name, script,
			      v8_field(v8, shared, layout->shared_flags + 4));

	if (!known->pointer) {
		struct v8_function function =
			read_function(v8, v8_follow(v8, name), v8_follow(v8, script));

		known->pointer = arena_copy(&v8->runtime.cache.arena, &function, sizeof(function));
	}
	return known->pointer;
}

struct runtime_frame v8_frame_at(const struct v8_function *function, uint64_t position)
{
	/* Above a bit of its own, a SourcePosition has the offset in the script, plus one. */
	uint32_t offset = (uint32_t)(position >> 1) & ((1U << 30) - 1);
	struct runtime_frame frame = function->frame;

	if (offset)
		v8_script_locate(function->script, offset - 1, &frame);
	/* A bundler puts code of many files in one function. */
	if (frame.file != function->frame.file)
		frame.start_line = 0;
	return frame;
}
