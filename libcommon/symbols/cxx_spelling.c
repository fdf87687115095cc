#include "symbols/cxx_spelling.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/buffer.h"

/* Of two that begin alike, the longer comes first. */
static const struct {
	const char *in_dwarf;
	const char *demangled;
	const char *code;
} builtins[] = {
	{ "long long unsigned int", "unsigned long long", "y" },
	{ "long long int", "long long", "x" },
	{ "long unsigned int", "unsigned long", "m" },
	{ "long int", "long", "l" },
	{ "short unsigned int", "unsigned short", "t" },
	{ "short int", "short", "s" },
	{ "__int128 unsigned", "unsigned __int128", "o" },
	{ "unsigned int", "unsigned int", "j" },
	{ "int", "int", "i" },
	{ "bool", "bool", "b" },
};

const char *cxx_builtin_code(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		if (strcmp(name, builtins[i].in_dwarf) == 0)
			return builtins[i].code;
	return NULL;
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool begins_with_words(const char *text, const char *words)
{
	return text_has_prefix(text, words) && !is_word_character(text[strlen(words)]);
}

char *cxx_respell(const char *name)
{
	struct buffer text = { 0 };

	for (const char *next = name; *next;) {
		size_t i = next > name && is_word_character(next[-1]) ? COUNT_OF(builtins) : 0;

		while (i < COUNT_OF(builtins) && !begins_with_words(next, builtins[i].in_dwarf))
			i++;
		if (i == COUNT_OF(builtins)) {
			buffer_add_byte(&text, (uint8_t)*next++);
			continue;
		}
		buffer_add_text(&text, builtins[i].demangled);
		next += strlen(builtins[i].in_dwarf);
	}
	return buffer_take_text(&text);
}

/* This reads backwards, since the name of an operator may have brackets of its own. */
size_t cxx_template_name_length(const char *name, size_t *argument_count)
{
	size_t length = strlen(name);
	size_t commas = 0;
	size_t depth = 0;

	*argument_count = 0;
	if (!length || name[length - 1] != '>' || strcmp(name, "operator<=>") == 0 ||
	    strcmp(name, "~<lambda>") == 0)
		return length;
	for (size_t i = length - 1; i > 0; i--) {
		depth += name[i] == '>' || name[i] == ')';
		commas += name[i] == ',' && depth == 1;
		if ((name[i] == '<' || name[i] == '(') && --depth == 0) {
			*argument_count = commas + (i + 2 < length);
			return i - (name[i - 1] == ' ');
		}
	}
	return length;
}
