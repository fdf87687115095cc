#include "runtimes/v8/url.h"

#include <ctype.h>

#include "formats/text.h"

int base64_value(uint8_t digit)
{
	if (isupper(digit))
		return digit - 'A';
	if (islower(digit))
		return digit - 'a' + 26;
	if (isdigit(digit))
		return digit - '0' + 52;
	return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}

static void add_unescaped(struct buffer *text, struct cursor escaped)
{
	while (cursor_left(&escaped)) {
		uint64_t byte = cursor_u8(&escaped);
		struct cursor rest = escaped;
		uint64_t code = 0;

		if (byte == '%' && text_to_hex(cursor_slice(&rest, 2), &code) && code) {
			escaped = rest;
			byte = code;
		}
		buffer_add_byte(text, (uint8_t)byte);
	}
}

bool url_decode_data(struct cursor url, struct buffer *data)
{
	uint32_t bits = 0;
	unsigned count = 0;

	if (!text_take_prefix(&url, "data:"))
		return false;
	if (!text_ends(text_take_until(&url, ','), ";base64")) {
		add_unescaped(data, url);
		return true;
	}
	for (int value; (value = base64_value(cursor_u8(&url))) >= 0;) {
		bits = bits << 6 | (uint32_t)value;
		count += 6;
		if (count >= 8) {
			count -= 8;
			buffer_add_byte(data, (uint8_t)(bits >> count));
		}
	}
	return true;
}

/* Without "." and "..", and so never above the root. */
static char *normalize(struct cursor path)
{
	SCOPED(buffer) result = { 0 };

	while (cursor_left(&path)) {
		struct cursor name = text_take_until(&path, '/');

		if (text_is(name, "..")) {
			while (result.size && result.bytes[--result.size] != '/')
				continue;
		} else if (!text_is_empty(name) && !text_is(name, ".")) {
			buffer_add_byte(&result, '/');
			buffer_add(&result, name.next, cursor_left(&name));
		}
	}
	return buffer_take_text(&result);
}

char *url_to_path(const char *url, const char *base)
{
	SCOPED(buffer) path = { 0 };
	struct cursor rest = text_over(url);
	bool has_scheme = !text_take_prefix(&rest, "file://") && url[strcspn(url, ":/")] == ':';

	if (has_scheme || (!text_begins(rest, "/") && !(base && base[0] == '/')))
		return text_copy(url);
	if (!text_begins(rest, "/"))
		buffer_add(&path, base, (size_t)(text_basename(base) - base));
	add_unescaped(&path, text_take_until(&rest, '?'));
	return normalize(cursor_over(path.bytes, path.size));
}
