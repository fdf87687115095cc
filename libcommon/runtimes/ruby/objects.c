/* Variables, values of any type, and strings. */
#include "runtimes/ruby/ruby.h"

/* 3.1: a short string's length is in its flags. */
enum { EMBEDDED_LENGTH_SHIFT = 14, EMBEDDED_LENGTH_MASK = 0x1f };

enum { MAX_SEARCHES = 64, MAX_SECTION_SIZE = 4 << 20 };

uint64_t ruby_read_variable(struct ruby *ruby, struct ruby_variable *variable,
			    bool (*fits)(struct ruby *ruby, uint64_t value))
{
	struct address_range section = variable->section;

	if (variable->address)
		return ruby_word(ruby, variable->address, 0);
	if (variable->searches == MAX_SEARCHES || section.end - section.start > MAX_SECTION_SIZE)
		return 0;
	variable->searches++;
	for (uint64_t at = section.start; !variable->address && at < section.end; at += RUBY_WORD)
		if (fits(ruby, ruby_word(ruby, at, 0)))
			variable->address = at;
	ruby->runtime.memory->failed = false;
	return variable->address ? ruby_word(ruby, variable->address, 0) : 0;
}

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
			     MIN(length, MAX_RUNTIME_TEXT), MAX_RUNTIME_TEXT, text);
}
