#include "base/escape.h"

#include <stdbool.h>

enum { NOT_UTF8 = 0x110000 };

/* One character of a text, or one byte that begins none. */
struct character {
	const char *bytes;
	size_t size;
	uint32_t code; /* NOT_UTF8 for a stray byte */
};

/* The C library decodes only in the user's locale, and these formats are UTF-8 in every locale. */
static struct character decode(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const struct character stray = { text, 1, NOT_UTF8 };
	uint8_t lead = (uint8_t)text[0];

	if (lead < 0x80)
		return (struct character){ text, 1, lead };
	if (lead < 0xc0 || lead > 0xf4)
		return stray;
	size_t size = 2U + (lead >= 0xe0) + (lead >= 0xf0);
	uint32_t code = lead & (0x7fU >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return stray;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < smallest[size] || code >= NOT_UTF8 || (code >= 0xd800 && code <= 0xdfff))
		return stray;
	return (struct character){ text, size, code };
}

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static bool is_unprintable(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff;
}

static void add_spelled(struct buffer *buffer, struct character character)
{
	for (size_t i = 0; i < character.size; i++)
		buffer_printf(buffer, "\\x%02x", (uint8_t)character.bytes[i]);
}

static void add_utf8(struct buffer *buffer, struct character character)
{
	if (character.code == NOT_UTF8)
		add_spelled(buffer, character);
	else
		buffer_add(buffer, character.bytes, character.size);
}

static void add_printable(struct buffer *buffer, struct character character)
{
	if (is_unprintable(character.code))
		add_spelled(buffer, character);
	else
		add_utf8(buffer, character);
}

static void add_markup(struct buffer *buffer, struct character character)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
	};

	if (character.code < COUNT_OF(entities) && entities[character.code])
		buffer_add_text(buffer, entities[character.code]);
	else
		add_printable(buffer, character);
}

static void add_json(struct buffer *buffer, struct character character)
{
	uint32_t code = character.code;

	if (is_unprintable(code) || code == '<' || code == '>' || code == '&') {
		buffer_printf(buffer, "\\u%04x", code);
		return;
	}
	if (code == '"' || code == '\\' || code == NOT_UTF8)
		buffer_add_byte(buffer, '\\');
	add_utf8(buffer, character);
}

/* Whether every format takes this byte as it is. */
static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '&' && byte != '\'' &&
	       byte != '<' && byte != '>' && byte != '\\';
}

static void add_each(struct buffer *buffer, const char *text,
		     void (*add)(struct buffer *, struct character))
{
	for (;;) {
		const char *plain = text;

		while (is_plain(*text))
			text++;
		buffer_add(buffer, plain, (size_t)(text - plain));
		if (!*text)
			return;
		struct character character = decode(text);
		add(buffer, character);
		text += character.size;
	}
}

void escape_printable(struct buffer *buffer, const char *text)
{
	add_each(buffer, text, add_printable);
}

void escape_markup(struct buffer *buffer, const char *text)
{
	add_each(buffer, text, add_markup);
}

void escape_json(struct buffer *buffer, const char *text)
{
	if (!text) {
		buffer_add_text(buffer, "null");
		return;
	}
	buffer_add_byte(buffer, '"');
	add_each(buffer, text, add_json);
	buffer_add_byte(buffer, '"');
}
