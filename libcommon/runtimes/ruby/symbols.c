/*
 * The names of IDs, which are all that names a method written in C. Ruby keeps them in an array of
 * chunks, each an array with a string and a symbol for each of 512 serial numbers.
 */
#include "runtimes/ruby/ruby.h"

enum { IDS_A_CHUNK = 512, WORDS_AN_ID = 2, ID_SCOPE_BITS = 4 };
enum { ARRAY_IS_EMBEDDED = 1 << 13, ARRAY_POINTER = 32 };

/* 0 if `array` is none. */
static uint64_t array_at(struct ruby *ruby, uint64_t array, uint64_t index)
{
	if (!ruby_has_type(ruby, array, RUBY_ARRAY))
		return 0;
	return ruby_word(ruby,
			 ruby_word(ruby, array, 0) & ARRAY_IS_EMBEDDED ?
				 array + ruby->layout->array_embedded :
				 ruby_word(ruby, array, ARRAY_POINTER),
			 index * RUBY_WORD);
}

/* The ID of an operator is its serial number, and smaller than any other. */
static bool add_name(struct ruby *ruby, uint64_t chunks, uint64_t id, struct buffer *text)
{
	uint64_t serial = id < IDS_A_CHUNK ? id : id >> ID_SCOPE_BITS;
	uint64_t chunk = array_at(ruby, chunks, serial / IDS_A_CHUNK);

	return ruby_add_string(ruby, array_at(ruby, chunk, serial % IDS_A_CHUNK * WORDS_AN_ID),
			       text);
}

/* ruby_global_symbols is not exported, so .data is searched for the array that names '+'. */
static bool names_plus(struct ruby *ruby, uint64_t chunks)
{
	SCOPED(buffer) name = { 0 };

	return add_name(ruby, chunks, '+', &name) && strcmp(buffer_text(&name), "+") == 0;
}

bool ruby_add_id_name(struct ruby *ruby, uint64_t id, struct buffer *text)
{
	return add_name(ruby, ruby_read_variable(ruby, &ruby->id_chunks, names_plus), id, text);
}
