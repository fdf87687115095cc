#include "elf/rust_legacy.h"

#include <ctype.h>
#include <stdlib.h>

#define HEX_DIGITS "0123456789abcdef"
#define HASH_PREFIX "17h"

enum { HASH_DIGITS = 16, LAST_CODE_POINT = 0x10ffff };

/* The character that the `size` bytes between two dollar signs stand for, or 0. */
static uint32_t decode_escape(const char *escape, size_t size)
{
	static const struct {
		const char *escape;
		uint8_t character;
	} named[] = { { "SP", '@' }, { "BP", '*' }, { "RF", '&' }, { "LT", '<' },
		      { "GT", '>' }, { "LP", '(' }, { "RP", ')' }, { "C", ',' } };

	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (strlen(named[i].escape) == size && memcmp(named[i].escape, escape, size) == 0)
			return named[i].character;
	if (escape[0] != 'u' || 1 + strspn(escape + 1, HEX_DIGITS) != size)
		return 0;
	unsigned long code = strtoul(escape + 1, NULL, 16);
	bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool is_surrogate = code >= 0xd800 && code < 0xe000;

	return is_control || is_surrogate || code > LAST_CODE_POINT ? 0 : (uint32_t)code;
}

static void add_component(struct buffer *text, const char *next, const char *end)
{
	/* An identifier cannot begin with an escape, so the compiler puts an underscore first. */
	if (end - next > 1 && next[0] == '_' && next[1] == '$')
		next++;
	while (next < end) {
		const char *close =
			*next == '$' ? memchr(next + 1, '$', (size_t)(end - next - 1)) : NULL;
		uint32_t code = close ? decode_escape(next + 1, (size_t)(close - next - 1)) : 0;

		if (code) {
			buffer_add_code_point(text, code);
			next = close + 1;
		} else if (end - next > 1 && next[0] == '.' && next[1] == '.') {
			buffer_add_text(text, "::");
			next += 2;
		} else {
			buffer_add_byte(text, (uint8_t)*next++);
		}
	}
}

/* The last component: "17h", the digits, and the "E" that ends the path. */
static bool is_hash(const char *rest)
{
	const size_t prefix = strlen(HASH_PREFIX);

	return strncmp(rest, HASH_PREFIX, prefix) == 0 &&
	       strspn(rest + prefix, HEX_DIGITS) == HASH_DIGITS &&
	       rest[prefix + HASH_DIGITS] == 'E' && strchr(".", rest[prefix + HASH_DIGITS + 1]);
}

bool rust_legacy_demangle(const char *name, struct buffer *text)
{
	const size_t before = text->size;

	if (!text_has_prefix(name, "_ZN") || !strstr(name, HASH_PREFIX))
		return false;
	for (const char *rest = name + strlen("_ZN"); isdigit((unsigned char)*rest);) {
		char *component;
		size_t size = strtoul(rest, &component, 10);

		if (text->size > before && is_hash(rest))
			return true;
		if (strnlen(component, size) < size)
			break;
		if (text->size > before)
			buffer_add_text(text, "::");
		rest = component + size;
		add_component(text, component, rest);
	}
	text->size = before;
	return false;
}
