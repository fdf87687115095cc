/* Values of any type, and strings. */
#include "runtimes/ruby/ruby.h"

/* 3.1: a short string's length is in its flags. */
enum { EMBEDDED_LENGTH_SHIFT = 14, EMBEDDED_LENGTH_MASK = 0x1f };

uint64_t ruby_flags(struct ruby *ruby, uint64_t value)
{
	struct target_memory *memory = ruby->runtime.memory;
	bool had_failed = memory->failed;
	uint64_t flags = value % RUBY_WORD ? 0 : target_u64(memory, value);

	memory->failed = had_failed;
	return flags;
}

bool ruby_has_type(struct ruby *ruby, uint64_t value, enum ruby_type type)
{
	return (ruby_flags(ruby, value) & RUBY_TYPE_MASK) == type;
}

bool ruby_add_string(struct ruby *ruby, uint64_t string, struct buffer *text)
{
	const struct ruby_layout *layout = ruby->layout;
	uint64_t flags = ruby_flags(ruby, string);
	bool is_embedded = !(flags & layout->string_no_embed);

	if ((flags & RUBY_TYPE_MASK) != RUBY_STRING)
		return false;
	uint64_t length = is_embedded && layout->version == 31 ?
				  flags >> EMBEDDED_LENGTH_SHIFT & EMBEDDED_LENGTH_MASK :
				  ruby_word(ruby, string, layout->string_length);
	return target_append(ruby->runtime.memory,
			     is_embedded ? string + layout->string_embedded :
					   ruby_word(ruby, string, layout->string_pointer),
			     length < MAX_RUNTIME_TEXT ? length : MAX_RUNTIME_TEXT,
			     MAX_RUNTIME_TEXT, text);
}
