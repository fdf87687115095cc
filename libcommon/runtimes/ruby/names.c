/* The name, file and line of a control frame. */
#include <ctype.h>

#include "runtimes/ruby/ruby.h"

enum { OBJECT_CLASS = 8, CLASS_SLOT_WORDS = 20, MAX_ENVIRONMENTS = 256 };

/* An environment's words below its flags, and the flag of one that is not a block's. */
enum { ENV_PREVIOUS = 8, ENV_METHOD = 16, ENV_IS_LOCAL = 2, ENV_TAG_BITS = 3 };

/* The kinds of internal object, and where an svar keeps the method entry. */
enum { IMEMO_SHIFT = 12, IMEMO_MASK = 0xf, IMEMO_SVAR = 2, IMEMO_METHOD = 6, SVAR_METHOD = 8 };

/* A method entry has its definition, and that the ID under which it was first defined. */
enum { METHOD_DEFINITION = 16, DEFINITION_ID = 32 };

/* 3.1: a class's variables are in an st_table. */
enum { CLASS_EXTENSION = 24, EXTENSION_TABLE = 8, TABLE_BOUND = 40, TABLE_ENTRIES = 48 };
enum { TABLE_ENTRY_SIZE = 24, TABLE_ENTRY_VALUE = 16 };

/* 3.2: they are in an array. */
enum { CLASS_VARIABLES = 32 };

#define INTERNAL "<internal:"

struct ruby_function {
	struct runtime_frame frame; /* at `recent_position` */
	uint64_t recent_position;
};

static bool is_imemo(struct ruby *ruby, uint64_t value, unsigned kind)
{
	return ruby_has_type(ruby, value, RUBY_IMEMO) &&
	       (ruby_flags(ruby, value) >> IMEMO_SHIFT & IMEMO_MASK) == kind;
}

/*
 * A class keeps its name, or the object whose singleton class it is, among its first variables,
 * and from 3.3 among its own fields. Returns one of those values; 0 past the last.
 */
static uint64_t class_value(struct ruby *ruby, uint64_t class, uint64_t index)
{
	if (ruby->layout->version >= 33)
		return ruby_word(ruby, class, index * RUBY_WORD);
	if (ruby->layout->version == 32) {
		uint64_t variables = ruby_word(ruby, class, CLASS_VARIABLES);

		return variables && !index ? ruby_word(ruby, variables, 0) : 0;
	}
	uint64_t table = ruby_word(ruby, ruby_word(ruby, class, CLASS_EXTENSION), EXTENSION_TABLE);

	if (!table || index >= ruby_word(ruby, table, TABLE_BOUND) || index > 1)
		return 0;
	return ruby_word(ruby, ruby_word(ruby, table, TABLE_ENTRIES),
			 index * TABLE_ENTRY_SIZE + TABLE_ENTRY_VALUE);
}

static bool add_class_path(struct ruby *ruby, uint64_t class, struct buffer *text)
{
	uint64_t string_class = ruby_word(ruby, ruby->string_class, 0);
	size_t start = text->size;

	for (uint64_t i = 0; i < CLASS_SLOT_WORDS; i++) {
		uint64_t value = class_value(ruby, class, i);

		if (ruby_has_type(ruby, value, RUBY_STRING) &&
		    (ruby_flags(ruby, value) & ruby->layout->frozen) &&
		    ruby_word(ruby, value, OBJECT_CLASS) == string_class &&
		    ruby_add_string(ruby, value, text) && text->size > start &&
		    (isupper(text->bytes[start]) || !isascii(text->bytes[start])))
			return true;
		text->size = start;
	}
	return false;
}

/* Adds "Class#" or "Class.", or nothing if the class has no name. */
static void add_owner(struct ruby *ruby, uint64_t owner, struct buffer *text)
{
	char separator = '#';

	for (uint64_t i = 0; i < CLASS_SLOT_WORDS && separator == '#'; i++) {
		uint64_t value = class_value(ruby, owner, i);

		if (value != owner &&
		    (ruby_has_type(ruby, value, RUBY_CLASS) ||
		     ruby_has_type(ruby, value, RUBY_MODULE)) &&
		    ruby_word(ruby, value, OBJECT_CLASS) == owner) {
			owner = value;
			separator = '.';
		}
	}
	if (add_class_path(ruby, owner, text))
		buffer_add_byte(text, (uint8_t)separator);
}

/* The entry of the method whose environment, or whose block's, is at `env`; or 0. */
static uint64_t find_method(struct ruby *ruby, uint64_t env)
{
	for (size_t i = 0; i < MAX_ENVIRONMENTS && !ruby->runtime.memory->failed; i++) {
		uint64_t entry = ruby_word(ruby, env - ENV_METHOD, 0);

		if (is_imemo(ruby, entry, IMEMO_SVAR))
			entry = ruby_word(ruby, entry, SVAR_METHOD);
		if (is_imemo(ruby, entry, IMEMO_METHOD))
			return entry;
		if (ruby_word(ruby, env, 0) & ENV_IS_LOCAL)
			break;
		env = ruby_word(ruby, env - ENV_PREVIOUS, 0) & ~(uint64_t)ENV_TAG_BITS;
	}
	return 0;
}

/* A label such as "block in run" ends with its base label, before which the class goes. */
static const char *read_name(struct ruby *ruby, uint64_t body, uint64_t owner)
{
	SCOPED(buffer) name = { 0 };
	SCOPED(buffer) base = { 0 };

	if (!ruby_add_string(ruby, ruby_word(ruby, body, ruby->layout->body_label), &name) ||
	    !ruby_add_string(ruby, ruby_word(ruby, body, ruby->layout->body_base_label), &base))
		return NULL;
	/* "<main>" and "<class:Name>" are not methods, though `<<` and `<=>` are. */
	bool is_method = base.size && !(base.size > 3 && base.bytes[0] == '<');
	if (owner && is_method) {
		bool has_base = base.size <= name.size &&
				!memcmp(name.bytes + name.size - base.size, base.bytes, base.size);

		/* From 3.4 an eval is labelled "<compiled>", and backtraces name its method. */
		name.size = has_base ? name.size - base.size : 0;
		add_owner(ruby, owner, &name);
		buffer_add(&name, base.bytes, base.size);
	}
	return frame_cache_text(&ruby->runtime, &name);
}

/* `path` is a string, or an array of the path as given and the real one, which may be nil. */
static const char *read_path(struct ruby *ruby, uint64_t path)
{
	SCOPED(buffer) text = { 0 };
	uint64_t pair = path + ruby->layout->array_embedded;

	if (!ruby_has_type(ruby, path, RUBY_ARRAY))
		ruby_add_string(ruby, path, &text);
	else if (!ruby_add_string(ruby, ruby_word(ruby, pair, RUBY_WORD), &text))
		ruby_add_string(ruby, ruby_word(ruby, pair, 0), &text);

	const char *name = buffer_text(&text);

	/* RubyGems and others hide a file from warnings by calling it <internal:PATH>. */
	if (text_has_prefix(name, INTERNAL "/") && name[text.size - 1] == '>')
		return arena_copy_text(&ruby->runtime.cache.arena, name + strlen(INTERNAL),
				       text.size - strlen(INTERNAL ">"));
	return text.size ? frame_cache_text(&ruby->runtime, &text) : NULL;
}

static struct ruby_function *find_function(struct ruby *ruby, uint64_t body, uint64_t owner)
{
	const struct ruby_layout *layout = ruby->layout;
	uint64_t path = ruby_word(ruby, body, layout->body_path);
	uint32_t first_line = target_u32(ruby->runtime.memory, body + layout->body_first_line);
	union dictionary_value *known =
		DICTIONARY_AT(&ruby->runtime.cache, body, owner, path, first_line,
			      ruby_word(ruby, body, layout->body_label));

	if (known->pointer)
		return known->pointer;

	struct ruby_function function = {
		.frame = { .function = read_name(ruby, body, owner),
			   .file = read_path(ruby, path),
			   /* In 3.1 it is a Fixnum. */
			   .start_line = layout->version == 31 ? first_line >> 1 : first_line },
		.recent_position = UINT64_MAX,
	};
	if (function.frame.function && !ruby->runtime.memory->failed)
		known->pointer =
			arena_copy(&ruby->runtime.cache.arena, &function, sizeof(function));
	return known->pointer;
}

bool ruby_read_frame(struct ruby *ruby, uint64_t frame, struct runtime_frame *result)
{
	const struct ruby_layout *layout = ruby->layout;
	uint64_t body =
		ruby_word(ruby, ruby_word(ruby, frame, layout->frame_iseq), layout->iseq_body);
	uint64_t method = find_method(ruby, ruby_word(ruby, frame, layout->frame_ep));
	struct ruby_function *function = find_function(
		ruby, body, method ? ruby_word(ruby, method, layout->method_owner) : 0);
	uint64_t next = (ruby_word(ruby, frame, layout->frame_pc) -
			 ruby_word(ruby, body, layout->body_encoded)) /
			RUBY_WORD;
	uint64_t position = next ? next - 1 : 0;

	if (!function)
		return false;
	if (position != function->recent_position) {
		/* Compiled code does not always store its pc. */
		bool is_within =
			position < target_u32(ruby->runtime.memory, body + layout->body_size);

		function->frame.line = is_within ? ruby_line_at(ruby, body, position) : 0;
		function->recent_position = position;
	}
	*result = function->frame;
	return !ruby->runtime.memory->failed;
}

bool ruby_read_c_frame(struct ruby *ruby, uint64_t frame, struct runtime_frame *result)
{
	uint64_t method = find_method(ruby, ruby_word(ruby, frame, ruby->layout->frame_ep));
	uint64_t owner = ruby_word(ruby, method, ruby->layout->method_owner);
	uint64_t id = ruby_word(ruby, ruby_word(ruby, method, METHOD_DEFINITION), DEFINITION_ID);
	union dictionary_value *known = DICTIONARY_AT(&ruby->runtime.cache, owner, id);
	SCOPED(buffer) name = { 0 };

	if (!known->constant && !ruby->runtime.memory->failed) {
		add_owner(ruby, owner, &name);
		if (ruby_add_id_name(ruby, id, &name))
			known->constant = frame_cache_text(&ruby->runtime, &name);
	}
	*result = (struct runtime_frame){ .function = known->constant };
	return known->constant;
}
